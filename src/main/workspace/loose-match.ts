import { indentOf, nestsAlike, reindenter, type LinePair } from './indentation'

/** Enough to tell the model where the rivals are. */
const MAX_MATCHES = 10
const LINES_AROUND = 100

/** Text to put in place of a range. All of it has line feeds for endings. */
export interface Splice {
  start: number
  end: number
  text: string
}

export function withoutSpacing(line: string): string {
  return line.trim().replace(/\s+/g, ' ')
}

/** Each run of whole lines that equals `oldText` but for whitespace, with `newText` indented to fit it. */
export function looseMatches(text: string, oldText: string, newText: string): Splice[] {
  if (oldText.trim() === '') return []
  const quoted = oldText.split('\n')
  const written = newText.split('\n')
  // A line break at either end of the quote is an edge of it, not an empty line that has to be there.
  const takesBreakBefore = quoted[0] === '' && dropEdge(quoted, written, 0)
  const takesBreakAfter = quoted.at(-1)?.trim() === '' && dropEdge(quoted, written, -1)

  const lines = text.split('\n')
  const bare = lines.map(withoutSpacing)
  const wanted = quoted.map(withoutSpacing)
  const matches: Splice[] = []
  let start = 0
  for (const [index, line] of lines.entries()) {
    if (wanted.every((content, offset) => bare[index + offset] === content)) {
      const actual = lines.slice(index, index + wanted.length)
      const around = lines.slice(Math.max(0, index - LINES_AROUND), index + LINES_AROUND)
      const fitted = fit(quoted, actual, written, around)
      if (fitted) {
        matches.push({
          start: Math.max(0, start - Number(takesBreakBefore)),
          end: Math.min(text.length, start + actual.join('\n').length + Number(takesBreakAfter)),
          text: fitted.join('\n'),
        })
      }
      if (matches.length >= MAX_MATCHES) break
    }
    start += line.length + 1
  }
  return matches
}

/** Drops an edge from both texts, and tells whether the new text does without that line break. */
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
  return written.map((line, index) => {
    if (startsAtWord && index === 0 && /^\S/.test(line)) {
      const first = actual[0] ?? ''
      return line === quoted[0] ? first : indentOf(first) + line
    }
    return unchanged.get(line)?.shift() ?? reindent(line)
  })
}
