const MAX_BRACE_WORDS = 100

/** Escapes text, so that as a shell pattern it matches only itself. */
export function quoted(text: string): string {
  return text.replace(/[\\*?[\]{},~]/g, '\\$&')
}

export function unquoted(pattern: string): string {
  return pattern.replace(/\\([^])/g, '$1')
}

/** The pattern with each quoted character blanked, so that the special ones can be found by position. */
function specials(pattern: string): string {
  return pattern.replace(/\\[^]/g, '__')
}

export function hasGlob(pattern: string): boolean {
  const bare = specials(pattern)
  return /[*?]/.test(bare) || (bare.includes('[') && bare.lastIndexOf(']') > bare.indexOf('['))
}

/** Gives `null` for ranges other than short ones of numbers, for nested lists and for too many words. */
export function expandBraces(pattern: string): string[] | null {
  const bare = specials(pattern)
  const inside = bare.slice(bare.indexOf('{'), bare.lastIndexOf('}') + 1)
  if (!bare.includes('{') || !/,|\.\./.test(inside)) return [pattern]
  // `HEAD@{1}..HEAD@{0}` is plain text.
  if (!/,|\.\.|[{}]/.test(inside.replace(/\}\.{2,3}[\w@/-]*\{/, '').slice(1, -1))) return [pattern]

  const [, from, to] = /^\{([1-9]?\d)\.\.([1-9]?\d)\}$/.exec(bare) ?? []
  if (from && to && +from <= +to)
    return Array.from({ length: +to - +from + 1 }, (_, index) => `${+from + index}`)

  let words = ['']
  let at = 0
  for (const { 0: piece } of bare.matchAll(/\{[^{}]*\}|[^{}]+|[{}]/g)) {
    const isList = /^[{}]/.test(piece)
    if (isList && !piece.includes(',')) return null
    let end = isList ? at + 1 : at
    const choices = (isList ? piece.slice(1, -1).split(',') : [piece]).map(({ length }) => {
      end += length + 1
      return pattern.slice(end - length - 1, end - 1)
    })
    words = words.flatMap((word) => choices.map((choice) => word + choice))
    if (words.length > MAX_BRACE_WORDS) return null
    at += piece.length
  }
  return words
}

function toExpression(token: string): string {
  if (token === '*') return token
  if (token === '?') return '.'
  if (!/^\[.+\]$/s.test(token))
    return unquoted(token).replace(/\W/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`)
  // Character classes and other characters in a set depend on the locale.
  const [, negation, members] = /^\[([!^]?)([\w.-]+)\]$/.exec(token) ?? []
  if (!members) throw new SyntaxError(`The set ${token} is not understood.`)
  return `[${negation && '^'}${members}]`
}

/**
 * Tests names against one segment of a glob, as bash does. Throws where bash's result cannot be predicted.
 * Picomatch is too slow with many stars, and such a glob must not get past a deny rule.
 */
export function segmentMatcher(segment: string): (name: string) => boolean {
  const tokens = segment.match(/\\[^]|\[[!^]?\]?(?:\\[^]|[^\]\\])*\]|[^]/gu) ?? []
  const [first = '', ...middle] = tokens.map(toExpression).join('').split('*')
  const last = middle.pop()
  // A lookahead takes the earliest place for each piece and never backtracks.
  const pieces = middle.map((piece, index) => `(?=(.*?${piece}))(?:\\${index + 1})`).join('')
  const expression = new RegExp(`^${first}${pieces}${last === undefined ? '' : `.*${last}`}$`, 'su')
  return (name) => (segment.startsWith('.') || !name.startsWith('.')) && expression.test(name)
}
