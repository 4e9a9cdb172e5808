import { cutAt } from '../files/line-window'
import { withoutSpacing } from './loose-match'

const SHOWN_LINES = 12
const SHOWN_LENGTH = 300
const COMPARED_LINES = 50

/** The numbered lines of `text` that are most like `wanted`, with their whitespace made visible. */
export function nearestLines(text: string, wanted: string): string | null {
  const lines = text.replace(/\n$/, '').split('\n')
  const bare = lines.map(withoutSpacing)
  const quoted = wanted.trim().split('\n').map(withoutSpacing)
  const start = byEqualLines(bare, quoted) ?? bySharedWords(bare, quoted)
  if (start === null) return null

  const firstDifference = quoted.findIndex((line, offset) => bare[start + offset] !== line)
  const from = Math.max(0, start - 1, start + firstDifference - SHOWN_LINES / 2)
  return lines
    .slice(from, Math.max(from + 1, Math.min(from + SHOWN_LINES, start + quoted.length + 1)))
    .map((line, offset) => `${from + offset + 1}\t${visible(line)}`)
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

function visible(line: string): string {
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
