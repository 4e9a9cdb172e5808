/** Quotes text for a POSIX shell, which then reads it as one literal word. Plain words stay as they are. */
export function quoteForShell(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`
}
