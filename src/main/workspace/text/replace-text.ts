import { adoptEndings, listLineEndings, withLineFeeds } from './line-endings'
import { findNearestLines, looseMatches, restoreQuotes, type Splice, straightenQuotes } from './loose-match'

const LISTED_MATCHES = 10
/** Text with fewer letters and digits, such as a closing bracket, can be in a file by chance. */
const DISTINCTIVE = /^(?:[^\p{L}\p{N}]*[\p{L}\p{N}]){4}/u

interface Replacement {
  oldText: string
  newText: string
  all: boolean
  /** The most characters that the replacements may add up to. */
  maxLength: number
}

export type ReplaceOutcome =
  | { kind: 'replaced'; text: string; count: number; line: number; loose: boolean }
  | { kind: 'ambiguous'; count: number; lines: number[]; loose: boolean }
  | { kind: 'absent'; nearest: string | null }
  | { kind: 'applied'; line: number }
  | { kind: 'too-long' }

/** Replaces by position and whatever the line endings, so that all outside a match stays as it is. */
export function replaceText(original: string, replacement: Replacement): ReplaceOutcome {
  const text = withLineFeeds(original)
  const oldText = withLineFeeds(replacement.oldText)
  const newText = withLineFeeds(replacement.newText)

  const exact = exactMatches(text, oldText, newText, replacement.all)
  const loose = exact.length === 0
  const splices = loose ? inexactMatches(text, oldText, newText) : exact
  const [applied] = lineNumbers(text, earlierResult(text, oldText, newText, splices))
  if (applied !== undefined) return { kind: 'applied', line: applied }
  const count = splices.length
  const lines = lineNumbers(text, splices.slice(0, LISTED_MATCHES))
  const [line] = lines
  if (line === undefined) return { kind: 'absent', nearest: findNearestLines(text, oldText) }
  if (count > 1 && (loose || !replacement.all)) return { kind: 'ambiguous', count, lines, loose }
  if (count * newText.length > replacement.maxLength) return { kind: 'too-long' }
  return { kind: 'replaced', text: applySplices(original, splices), count, line, loose }
}

/** Matches that differ in quote marks, else in whitespace too. */
function inexactMatches(text: string, oldText: string, newText: string): Splice[] {
  const requoted = exactMatches(straightenQuotes(text), straightenQuotes(oldText), newText, false)
  if (requoted.length === 0) return looseMatches(text, oldText, newText)
  return requoted.map(({ start, end }) => ({
    start,
    end,
    text: restoreQuotes(oldText, text.slice(start, end), newText),
  }))
}

/** Where the same edit has been made before: the old text is gone, or the lines to add are beside it already. */
function earlierResult(text: string, oldText: string, newText: string, [match, second]: Splice[]): Splice[] {
  if (second) return []
  if (match && text.slice(match.start, match.end) === newText) return [match]
  // What a deletion keeps is in the file before it too.
  if (oldText.includes(newText) || !DISTINCTIVE.test(newText.replace(oldText, ''))) return []
  const results = exactMatches(text, newText, newText, true)
  if (!match) return results.length === 1 ? results : []
  if (newText.split('\n').length <= oldText.split('\n').length) return []
  const isLineEdge = (at: number): boolean => (text[at - 1] ?? '\n') === '\n' || (text[at] ?? '\n') === '\n'
  return results.filter(
    ({ start, end }) =>
      (start === match.start || (start < match.start && isLineEdge(start))) &&
      (end === match.end || (end > match.end && isLineEdge(end))),
  )
}

/** Overlapping matches make a single replacement ambiguous, so they count unless all are replaced. */
function exactMatches(text: string, oldText: string, newText: string, all: boolean): Splice[] {
  const splices: Splice[] = []
  if (oldText === '') return splices
  const stride = all ? oldText.length : 1
  for (let start = text.indexOf(oldText); start >= 0; start = text.indexOf(oldText, start + stride)) {
    splices.push({ start, end: start + oldText.length, text: newText })
  }
  return splices
}

function lineNumbers(text: string, splices: Splice[]): number[] {
  let line = 1
  let next = text.indexOf('\n')
  return splices.map(({ start }) => {
    for (; next >= 0 && next < start; next = text.indexOf('\n', next + 1)) line++
    return line
  })
}

/** The splices are in order, with positions in the line-feed form of `original`. */
export function applySplices(original: string, splices: Splice[]): string {
  const endings = listLineEndings(original)
  const toOriginal = originalPositions(original)
  let result = ''
  let copied = 0
  for (const splice of splices) {
    const start = toOriginal(splice.start)
    const end = toOriginal(splice.end)
    const local = endings.length > 1 && splice.text.includes('\n') ? endingNear(original, start) : endings[0]
    result +=
      original.slice(copied, start) + adoptEndings(original.slice(start, end), splice.text, local ?? '\n')
    copied = end
  }
  return result + original.slice(copied)
}

/** Maps positions in the line-feed form of a text, asked for in rising order, back to the text. */
function originalPositions(original: string): (position: number) => number {
  let shift = 0
  let next = original.indexOf('\r\n')
  return (position) => {
    for (; next >= 0 && next < position + shift; next = original.indexOf('\r\n', next + 2)) shift++
    return position + shift
  }
}

/** The ending of the line at `position`, or of the one before it on a last line that has none. */
function endingNear(text: string, position: number): string {
  const ending = /\r\n?|\n/g
  ending.lastIndex = position
  const following = ending.exec(text)
  if (following) return following[0]
  ending.lastIndex = Math.max(text.lastIndexOf('\r'), text.lastIndexOf('\n') - 1, 0)
  return ending.exec(text)?.[0] ?? '\n'
}
