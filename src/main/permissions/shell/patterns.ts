import { shellGlobMatcher } from '../../system/fs/globs'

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

/** Tests names against one segment of a glob, as bash does. Throws where bash's result cannot be predicted. */
export function segmentMatcher(segment: string): (name: string) => boolean {
  // Character classes and other characters in a set depend on the locale.
  const sets = segment.match(/\\[^]|\[[!^]?\]?(?:\\[^]|[^\]\\])*\]/gu) ?? []
  const unclear = sets.find((set) => set.startsWith('[') && !/^\[([!^]?[\w.-]+)?\]$/.test(set))
  if (unclear) throw new SyntaxError(`The set ${unclear} is not understood.`)
  if (!segment.startsWith('.')) return shellGlobMatcher(segment)
  // Picomatch never lets `.*` match `.` and `..`, but an old bash does. So a letter replaces the dot on both sides.
  const matches = shellGlobMatcher(`x${segment.slice(1)}`)
  return (name) => name.startsWith('.') && matches(`x${name.slice(1)}`)
}
