/** The fence is longer than any run of backticks in the text, which therefore cannot close it. */
export function fenced(kind: 'terminal' | 'element', text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}${kind}\n${text}\n${fence}`
}
