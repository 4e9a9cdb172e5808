const ENDINGS = ['\n', '\r\n', '\r'] as const
export type LineEnding = (typeof ENDINGS)[number]

export function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, '\n')
}

/** The kinds of line ending in a text, the most frequent first. */
export function endingsOf(text: string): LineEnding[] {
  if (!text.includes('\r')) return text.includes('\n') ? ['\n'] : []
  const counts = new Map<string, number>()
  for (const [ending] of text.matchAll(/\r\n?|\n/g)) counts.set(ending, (counts.get(ending) ?? 0) + 1)
  return ENDINGS.filter((ending) => counts.has(ending)).sort(
    (a, b) => (counts.get(b) ?? 0) - (counts.get(a) ?? 0),
  )
}

/**
 * Gives `replacement` the line endings of the `original` text that it replaces. A line that is in both
 * keeps its own ending, and a new line gets `usual`.
 */
export function adoptEndings(original: string, replacement: string, usual: string): string {
  const lines = withLineFeeds(replacement).split('\n')
  if (endingsOf(original).every((ending) => ending === usual)) return lines.join(usual)

  const unended = lines.pop() ?? ''
  const old = Array.from(original.matchAll(/([^\r\n]*)(\r\n?|\n|$)/g), ([, line = '', ending = '']) => ({
    line,
    ending,
  })).filter(({ ending }) => ending !== '')

  // The unchanged start and end are paired by position, since equal lines may differ in their endings.
  const shorter = Math.min(old.length, lines.length)
  let head = 0
  while (head < shorter && old[head]?.line === lines[head]) head++
  let tail = 0
  while (tail < shorter - head && old.at(-1 - tail)?.line === lines.at(-1 - tail)) tail++

  const between = new Map<string, string[]>()
  for (const { line, ending } of old.slice(head, old.length - tail).reverse()) {
    const endings = between.get(line) ?? []
    endings.push(ending)
    between.set(line, endings)
  }

  const oneForOne = old.length === lines.length
  let previous = ''
  const ended = lines.map((line, index) => {
    let ending: string | undefined
    if (index < head) ending = old[index]?.ending
    else if (index >= lines.length - tail) ending = old.at(index - lines.length)?.ending
    else ending = between.get(line)?.pop() ?? (oneForOne ? old[index]?.ending : undefined)
    ending ??= usual
    // A line feed straight after a carriage return would fuse with it, and the empty line would be lost.
    previous = previous === '\r' && line === '' && ending === '\n' ? '\r\n' : ending
    return line + previous
  })
  return ended.join('') + unended
}
