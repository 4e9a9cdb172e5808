import type { Excerpt } from './code-review'

const MAX_QUOTED_LINES = 12
const MAX_QUOTED_CHARACTERS = 300
const CONTEXT_LINES = 5

export function splitForQuoting(text: string): string[] {
  return text.split('\n').map((line) => line.slice(0, MAX_QUOTED_CHARACTERS))
}

/** `first` and `last` are counted from 1, and both are included. */
export function takeExcerpt(lines: readonly string[], first: number, last = first): Excerpt {
  return {
    quote: lines.slice(first - 1, Math.min(last, first - 1 + MAX_QUOTED_LINES)),
    context: lines.slice(Math.max(0, first - 1 - CONTEXT_LINES), first + CONTEXT_LINES),
  }
}

/**
 * Finds the line at which an excerpt starts now. Of the places that have its code, or of all if none has,
 * the one with most of the same lines around it wins, and then the nearest.
 */
export function locateExcerpt(
  lines: readonly string[],
  first: number,
  { quote, context }: Excerpt,
): { line: number; isChanged: boolean } {
  const top = Math.max(0, first - 1 - CONTEXT_LINES)
  const all = lines.map((_, start) => start + 1 - first)
  const withCode = all.filter((_, start) => quote.every((line, offset) => lines[start + offset] === line))
  const [best] = (withCode.length > 0 ? withCode : all)
    .map((shift) => ({ shift, same: context.filter((line, at) => lines[top + at + shift] === line).length }))
    .sort((one, other) => other.same - one.same || Math.abs(one.shift) - Math.abs(other.shift))
  return { line: first + (best?.shift ?? 0), isChanged: withCode.length === 0 }
}
