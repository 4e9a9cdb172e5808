/** The text between a pattern's wildcards. `\*` is a plain star. */
export function literalPieces(pattern: string): string[] {
  return pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll('\\*', '*'))
}

/** Whether text matches a rule's pattern, in which `*` stands for any run of characters, slashes included. */
export function matchesWildcards(pattern: string, text: string): boolean {
  const [first = '', ...middle] = literalPieces(pattern)
  const last = middle.pop()
  if (last === undefined) return text === first
  // Taking the earliest place for each piece needs no backtracking, so no pattern is slow.
  let at = first.length
  for (const piece of middle) {
    const found = text.indexOf(piece, at)
    if (found < 0) return false
    at = found + piece.length
  }
  return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length
}

/** Like `matchesWildcards`, but a final ` *` or `:*` also matches the words before it alone. */
export function matchesWords(pattern: string, text: string): boolean {
  if (!/[ :]\*$/.test(pattern)) return matchesWildcards(pattern, text)
  const start = pattern.slice(0, -2)
  return matchesWildcards(start, text) || matchesWildcards(`${start} *`, text)
}
