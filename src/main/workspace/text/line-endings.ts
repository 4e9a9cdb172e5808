import type { Hunk } from '#contract/review'

const ENDINGS = ['\n', '\r\n', '\r'] as const
type LineEnding = (typeof ENDINGS)[number]

export function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, '\n')
}

/** The kinds of line ending in a text, the most frequent first. */
export function listLineEndings(text: string): LineEnding[] {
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
  if (listLineEndings(original).every((ending) => ending === usual)) return lines.join(usual)

  const unended = lines.pop() ?? ''
  const old = splitLines(original).slice(0, -1)

  // The unchanged start and end are paired by position, since equal lines may differ in their endings.
  const shorter = Math.min(old.length, lines.length)
  let head = 0
  while (head < shorter && old[head]?.text === lines[head]) head++
  let tail = 0
  while (tail < shorter - head && old.at(-1 - tail)?.text === lines.at(-1 - tail)) tail++

  const between = new Map<string, string[]>()
  for (const { text, ending } of old.slice(head, old.length - tail).reverse()) {
    const endings = between.get(text) ?? []
    endings.push(ending)
    between.set(text, endings)
  }

  const findEnding = (text: string, index: number): string | undefined => {
    if (index < head) return old[index]?.ending
    if (index >= lines.length - tail) return old.at(index - lines.length)?.ending
    return between.get(text)?.pop() ?? (old.length === lines.length ? old[index]?.ending : undefined)
  }
  const ended = lines.map((text, index) => ({ text, ending: findEnding(text, index) ?? usual }))
  return joinLines([...ended, { text: unended, ending: '' }], usual)
}

const DIFF_TIME_LIMIT_MS = 2000

interface Line {
  text: string
  /** Empty on the last line, and on a line that is yet to get one. */
  ending: string
}

function splitLines(text: string): Line[] {
  const pieces = text.split(/(\r\n?|\n)/)
  return pieces.flatMap((piece, index) =>
    index % 2 === 0 ? { text: piece, ending: pieces[index + 1] ?? '' } : [],
  )
}

function joinLines(lines: readonly Line[], usual: string): string {
  let previous = ''
  const ended = lines.map(({ text, ending }, index) => {
    if (index === lines.length - 1) return text
    // A line feed straight after a carriage return would fuse with it, and the empty line would be lost.
    const fuses = previous === '\r' && text === '' && (ending || usual) === '\n'
    previous = fuses ? '\r\n' : ending || usual
    return text + previous
  })
  return ended.join('')
}

/** A whole file as an editor hands it back. Each untouched line keeps its ending, and new ones get the usual. */
export async function restoreLineEndings(original: string, edited: string): Promise<string> {
  const [usual = '\n', other] = listLineEndings(original)
  if (!other) return adoptEndings(original, edited, usual)

  const { diffArrays } = await import('diff')
  const old = splitLines(original)
  const texts = (lines: Line[]): string[] => lines.map(({ text }) => text)
  const changes = await new Promise<ReturnType<typeof diffArrays<string>> | undefined>((callback) => {
    diffArrays(texts(old), texts(splitLines(edited)), { timeout: DIFF_TIME_LIMIT_MS, callback })
  })
  if (!changes) return adoptEndings(original, edited, usual)

  let position = 0
  let replaced: Line[] = []
  const lines = changes.flatMap(({ added, removed, value }): Line[] => {
    if (added) return value.map((text, index) => ({ text, ending: replaced[index]?.ending ?? '' }))
    const own = old.slice(position, (position += value.length))
    replaced = removed ? own : []
    return removed ? [] : own
  })
  return joinLines(lines, usual)
}

/** `after` with one hunk as it was in `before`, or `null` where the hunk does not fit the two texts. */
export function withHunkReverted(before: string, after: string, hunk: Hunk): string | null {
  const old = splitLines(before)
  const current = splitLines(after)
  const fits = ({ start, end }: Hunk['before'], lines: Line[]): boolean => start <= end && end <= lines.length
  if (!fits(hunk.before, old) || !fits(hunk.after, current)) return null

  const [was = [], is = []] = [before, after].map(listLineEndings)
  // A file that has been converted as a whole must not come out mixed.
  const isConverted = was.length === 1 && is.length === 1
  const restored = old
    .slice(hunk.before.start, hunk.before.end)
    .map((line) => (isConverted ? { ...line, ending: '' } : line))
  const lines = [...current.slice(0, hunk.after.start), ...restored, ...current.slice(hunk.after.end)]
  return joinLines(lines, is[0] ?? was[0] ?? '\n')
}
