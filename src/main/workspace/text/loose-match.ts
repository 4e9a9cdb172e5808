import { type LinePair, nestsAlike, readIndent, reindenter } from './indentation'
import { cutAt } from '../files/line-window'

/** Enough to tell the model where the other matches are. */
const MAX_MATCHES = 10
const LINES_AROUND = 100

/** Text to put in place of a range. All of it has line feeds for endings. */
export interface Splice {
  start: number
  end: number
  text: string
}

function withoutSpacing(line: string): string {
  return line.trim().replace(/\s+/g, ' ')
}

/** A line without what a loose match ignores. */
export function looseForm(line: string): string {
  return straightenQuotes(withoutSpacing(line))
}

/** A line, with the empty lines before it if those are skipped. `index` counts all lines. */
interface Row {
  line: string
  index: number
  gap: string[]
}

function toRows(lines: readonly string[], skipsEmpty: boolean): Row[] {
  const rows: Row[] = []
  for (const [index, line] of lines.entries()) {
    if (skipsEmpty && line.trim() === '') continue
    rows.push({ line, index, gap: lines.slice((rows.at(-1)?.index ?? index) + 1, index) })
  }
  return rows
}

/**
 * Each run of whole lines that equals `oldText` but for whitespace and quote marks, or else but for empty
 * lines too, with `newText` made to fit it.
 */
export function looseMatches(text: string, oldText: string, newText: string): Splice[] {
  if (oldText.trim() === '') return []
  const matches = matchLines(text, oldText, newText, false)
  return matches.length > 0 ? matches : matchLines(text, oldText, newText, true)
}

function matchLines(text: string, oldText: string, newText: string, skipsEmpty: boolean): Splice[] {
  const quotedLines = oldText.split('\n')
  const writtenLines = newText.split('\n')
  // A line break at either end of the quote is an edge of it, not an empty line that has to be there.
  const takesBreakBefore = quotedLines[0] === '' && dropEdge(quotedLines, writtenLines, 0)
  const takesBreakAfter = quotedLines.at(-1)?.trim() === '' && dropEdge(quotedLines, writtenLines, -1)

  const lines = text.split('\n')
  const rows = toRows(lines, skipsEmpty)
  const quoted = toRows(quotedLines, skipsEmpty)
  const written = toRows(writtenLines, skipsEmpty)
  const bare = rows.map(({ line }) => looseForm(line))
  const wanted = quoted.map(({ line }) => looseForm(line))
  const toLines = (some: Row[]): string[] => some.map(({ line }) => line)
  const matches: Splice[] = []
  for (const [at, { index }] of rows.entries()) {
    if (!wanted.every((content, offset) => bare[at + offset] === content)) continue
    const actual = rows.slice(at, at + wanted.length)
    const around = lines.slice(Math.max(0, index - LINES_AROUND), index + LINES_AROUND)
    const fitted = fit(toLines(quoted), toLines(actual), toLines(written), around)
    if (!fitted) continue
    const start = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0)
    const { length } = lines.slice(index, (actual.at(-1)?.index ?? index) + 1).join('\n')
    const gaps = restoreGaps(quoted, actual, written)
    matches.push({
      start: Math.max(0, start - Number(takesBreakBefore)),
      end: Math.min(text.length, start + length + Number(takesBreakAfter)),
      text: fitted.flatMap((line, offset) => [...(gaps[offset] ?? []), line]).join('\n'),
    })
    if (matches.length >= MAX_MATCHES) break
  }
  return matches
}

/** The empty lines before each written line: the file's own, unless the model changed them. */
function restoreGaps(quoted: Row[], actual: Row[], written: Row[]): string[][] {
  const shorter = Math.min(quoted.length, written.length)
  let tail = 0
  while (tail < shorter && quoted.at(-1 - tail)?.line === written.at(-1 - tail)?.line) tail++
  return written.map(({ gap }, index) => {
    const isInTail = index >= written.length - tail
    const source = isInTail ? index + quoted.length - written.length : index
    const hasSource = index > 0 && source > 0 && (isInTail || source < quoted.length - tail)
    return hasSource && quoted[source]?.gap.length === gap.length ? (actual[source]?.gap ?? gap) : gap
  })
}

/** Drops an edge from both texts, and returns whether the new text lacks that line break. */
function dropEdge(quoted: string[], written: string[], edge: 0 | -1): boolean {
  quoted.splice(edge, 1)
  const shared = written.length > 1 && written.at(edge)?.trim() === ''
  if (shared) written.splice(edge, 1)
  return !shared
}

function fit(quoted: string[], actual: string[], written: string[], around: string[]): string[] | null {
  const all = quoted.map((line, index): LinePair => ({ quoted: line, actual: actual[index] ?? '' }))
  const filled = all.filter((pair) => pair.quoted.trim() !== '')
  // A quote often starts at the first word of its first line, which then says nothing about depth.
  const startsAtWord = !nestsAlike(filled) && /^\S/.test(quoted[0] ?? '')
  const pairs = startsAtWord ? filled.slice(1) : filled
  if (!nestsAlike(pairs)) return null

  const reindent = reindenter(pairs, written, around)
  const unchanged = new Map<string, string[]>()
  for (const pair of all.slice(Number(startsAtWord))) {
    unchanged.set(pair.quoted, [...(unchanged.get(pair.quoted) ?? []), pair.actual])
  }
  const requoted = restoreQuotes(quoted.join('\n'), actual.join('\n'), written.join('\n')).split('\n')
  return written.map((line, index) => {
    const changed = requoted[index] ?? line
    if (startsAtWord && index === 0 && /^\S/.test(line)) {
      const first = actual[0] ?? ''
      return line === quoted[0] ? first : readIndent(first) + changed
    }
    return unchanged.get(line)?.shift() ?? reindent(changed)
  })
}

const QUOTE = /['"‘’“”]/g

/** Keeps the length of the text, so positions stay valid. */
export function straightenQuotes(text: string): string {
  return text.replace(/[‘’]/g, "'").replace(/[“”]/g, '"')
}

/**
 * The model wrote `quoted` for the file's `actual` text, with other quote marks. Gives `written`, its
 * replacement, with the file's marks wherever the model left its own unchanged.
 */
export function restoreQuotes(quoted: string, actual: string, written: string): string {
  if (straightenQuotes(actual) === actual)
    return straightenQuotes(quoted) === quoted ? written : straightenQuotes(written)
  const marksIn = (text: string): string[] => text.match(QUOTE) ?? []
  const [old, real] = [marksIn(quoted), marksIn(actual)]
  const count = marksIn(written).length
  let head = 0
  while (head < quoted.length && quoted[head] === written[head]) head++
  let tail = 0
  while (tail < quoted.length - head && quoted.at(-1 - tail) === written.at(-1 - tail)) tail++

  let index = -1
  return written.replace(QUOTE, (mark, position: number) => {
    index++
    const fromEnd = position >= written.length - tail ? index + old.length - count : -1
    const source = count === old.length || position < head ? index : fromEnd
    return old[source] === mark ? (real[source] ?? mark) : mark
  })
}

const SHOWN_LINES = 12
const SHOWN_LENGTH = 300
const COMPARED_LINES = 50

/** The numbered lines of `text` that are most like `wanted`, with their whitespace made visible. */
export function findNearestLines(text: string, wanted: string): string | null {
  const lines = text.replace(/\n$/, '').split('\n')
  const bare = lines.map(withoutSpacing)
  const quoted = wanted.trim().split('\n').map(withoutSpacing)
  const start = byEqualLines(bare, quoted) ?? bySharedWords(bare, quoted)
  if (start === null) return null

  const firstDifference = quoted.findIndex((line, offset) => bare[start + offset] !== line)
  const from = Math.max(0, start - 1, start + firstDifference - SHOWN_LINES / 2)
  return lines
    .slice(from, Math.max(from + 1, Math.min(from + SHOWN_LINES, start + quoted.length + 1)))
    .map((line, offset) => `${from + offset + 1}\t${showWhitespace(line)}`)
    .join('\n')
}

/** Each line that is in both votes, by its length, for where the quote would start. */
function byEqualLines(lines: string[], quoted: string[]): number | null {
  const offsets = new Map(quoted.slice(0, COMPARED_LINES).map((line, offset) => [line, offset]))
  const votes = new Map<number, number>()
  lines.forEach((line, index) => {
    const offset = line.length > 3 ? offsets.get(line) : undefined
    if (offset !== undefined) votes.set(index - offset, (votes.get(index - offset) ?? 0) + line.length)
  })
  return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0] ?? null
}

function bySharedWords(lines: string[], quoted: string[]): number | null {
  const longest = quoted.reduce((a, b) => (b.length > a.length ? b : a))
  const words = [...new Set(longest.match(/\w+|\p{L}/gu))].slice(0, 30)
  let best: number | null = null
  let bestScore = words.join('').length / 3
  for (const [index, line] of lines.entries()) {
    const score = words.reduce((sum, word) => sum + (line.includes(word) ? word.length : 0), 0)
    if (score > bestScore) [best, bestScore] = [index, score]
  }
  return best === null ? null : best - quoted.indexOf(longest)
}

function showWhitespace(line: string): string {
  const shown = cutAt(line, SHOWN_LENGTH)
  const marked = shown
    .replace(/^\s+|\s+$| {2,}/g, (spacing) => spacing.replaceAll(' ', '·'))
    .replaceAll('\t', '→')
    .replace(
      /[^\S ]|\p{Cf}/gu,
      (odd) => `<U+${odd.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`,
    )
  return shown.length < line.length ? `${marked}…` : marked
}
