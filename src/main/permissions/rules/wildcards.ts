export const ANY_RUN = Symbol('any run of characters')

/** One character, a test of one character, or a wildcard. */
export type Part = string | ((character: string) => boolean) | typeof ANY_RUN

/** Goes back only to the latest wildcard, so no pattern takes more than its length times the text's. */
export function matchesParts(parts: readonly Part[], text: ArrayLike<string>): boolean {
  let part = 0
  let at = 0
  let retry: { part: number; at: number } | null = null
  while (at < text.length) {
    const wanted = parts[part]
    const character = text[at] ?? ''
    if (wanted === ANY_RUN) retry = { part: ++part, at }
    else if (typeof wanted === 'function' ? wanted(character) : wanted === character) {
      part++
      at++
    } else if (retry) {
      part = retry.part
      at = ++retry.at
    } else return false
  }
  return parts.slice(part).every((rest) => rest === ANY_RUN)
}

/** The text between a pattern's wildcards. `\*` is a plain star. */
export function literalPieces(pattern: string): string[] {
  return pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll('\\*', '*'))
}

export function matchesWildcards(pattern: string, text: string): boolean {
  const parts = literalPieces(pattern).flatMap((piece): Part[] => [ANY_RUN, ...piece.split('')])
  return matchesParts(parts.slice(1), text)
}

/** As above, but a final ` *` or `:*` also matches the words before it alone. */
export function matchesWords(pattern: string, text: string): boolean {
  if (!/[ :]\*$/.test(pattern)) return matchesWildcards(pattern, text)
  const start = pattern.slice(0, -2)
  return matchesWildcards(start, text) || matchesWildcards(`${start} *`, text)
}
