/** Longer than any run of backticks in the text, which therefore cannot close it. */
export function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least))
}

export function fenced(kind: 'terminal' | 'element' | 'text' | 'json' | 'markdown', text: string): string {
  const fence = fenceFor(text, 3)
  return `${fence}${kind}\n${text}\n${fence}`
}
