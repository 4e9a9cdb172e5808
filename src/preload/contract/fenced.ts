/** Longer than any run of backticks in the text, which therefore cannot close it. */
export function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least))
}

/** For a title or a line in a list. */
export function stripFences(message: string): string {
  return message.replace(/^`{3,}\w*$\n?/gm, '')
}

export function fenced(
  kind: 'terminal' | 'element' | 'file' | 'text' | 'json' | 'markdown',
  text: string,
): string {
  const fence = fenceFor(text, 3)
  return `${fence}${kind}\n${text}\n${fence}`
}
