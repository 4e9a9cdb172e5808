import picomatch from 'picomatch'

const MAX_CHARACTERS = 2000
const MAX_LIST_RESULTS = 1000
/** See `estimateCost`. This allows four slow wildcards in a name, or three together with long lists. */
const MAX_COST = 50_000
const COST_PER_WILDCARD = 20

const TOKEN = /\\.|\[[^\]/]+\]|[@?*+!]\(|\*+(?!\()|./gsu
const LIST = /(?<!\\)\{((?:\\.|[^\\{}])*,(?:\\.|[^\\{}])*)\}/s
const RANGE = /(?<!\\)\{(?:(-?\d{1,15})\.\.(-?\d{1,15})|([a-z])\.\.([a-z]))\}/i
/** Web frameworks name folders like `[user-id]`, which is not a range of characters. */
const ROUTE_FOLDER = /^\[[\w.[]*[a-z]{2}-[a-z]{2}[\w-]*\]$/i

// Picomatch passes these escapes on as text, and `refine` puts a regular expression in their place.
const [NOT, NOT_END, UP_TO, UP_TO_END] = ['\\x01', '\\x02', '\\x03', '\\x04']
/** In a translated glob: a star and plain text, before another star. */
const STAR_BEFORE_STAR = /(?<!\*)\*((?:\[\^\/\]|[^*/()|[\]@+?])+)(?=\*\*?(?![*(]))/g

type GlobMatcher = (path: string) => boolean

/** Splits off the folders that a pattern starts with: `../src/*.ts` is `/*.ts` under `../src/`. */
export function splitGlob(pattern: string): { folder: string; rest: string } {
  const special = pattern.search(/[*?[{\\]|[@+!]\(/)
  const end = pattern.lastIndexOf('/', special < 0 ? pattern.length : special)
  return end < 0
    ? { folder: '', rest: pattern }
    : { folder: pattern.slice(0, end + 1), rest: pattern.slice(end) }
}

/**
 * Tests relative paths written with `/`. A pattern without a slash matches names at any depth.
 * Brackets and braces also match themselves. Throws for a glob that is invalid or would be slow.
 */
export function globMatcher(pattern: string): GlobMatcher {
  if (pattern.length > MAX_CHARACTERS)
    throw new Error(`The glob is over ${MAX_CHARACTERS} characters long. Use a shorter one.`)
  const glob = pattern.normalize('NFC')
  // Braces around a wildcard are always a list. Other braces may be part of a name.
  const variants = new Set([...expandLists(glob), ...(/\{[^}]*[*(]/.test(glob) ? [] : [glob])])
  const matches = compile([...variants].map((variant) => translate(anchor(variant))))
  return (path) => matches(path.normalize('NFC'))
}

function compile(translated: readonly string[]): GlobMatcher {
  const globs = translated
    .filter(Boolean)
    .map((glob) => glob.replace(STAR_BEFORE_STAR, `${UP_TO}$1${UP_TO_END}`))
  if (globs.reduce((sum, glob) => sum + estimateCost(glob), 0) > MAX_COST) {
    throw new Error(
      'The glob has too many wildcards, so matching could take minutes. Use fewer, or search in several steps.',
    )
  }
  // `debug` makes picomatch throw for an invalid pattern. Otherwise that pattern would match nothing.
  const options = {
    dot: true,
    nobrace: true,
    fastpaths: false,
    strictSlashes: true,
    flags: 'su',
    debug: true,
    literalBrackets: false,
  }
  try {
    const expressions = globs.map((glob) => refine(picomatch.makeRe(glob, options)))
    return (path) => expressions.some((expression) => expression.test(path))
  } catch (cause) {
    throw new Error('The glob has a bad range. Put a backslash before a bracket that is part of a name.', {
      cause,
    })
  }
}

/**
 * Corrects two things in picomatch's expression. Its `!(a)` refuses all that starts with `a`, while this one
 * takes any text and then looks back at exactly that text. And in `*a*` only the first `a` needs a try.
 */
function refine({ source, flags }: RegExp): RegExp {
  const refined = source
    .replace(/\\x03(.+?)\\x04/gs, '(?:(?!$1)[^/])*$1')
    .replaceAll(NOT, (_, at: number) => `(?=(?<rest${at}>.*))[^/]*(?<!(?=\\k<rest${at}>$)`)
    .replaceAll(NOT_END, ')')
  return new RegExp(refined, flags)
}

/**
 * Picomatch makes a regular expression, which tries every way to divide a path between the wildcards. So each
 * further wildcard in a name, each further `**` and each choice in a group multiplies the time.
 */
function estimateCost(glob: string): number {
  const segments = glob
    .replace(/\/\*\*$/, '')
    .replaceAll('[^/]', '?')
    // Only one star of `(*.a|*.b)` is at work at a time.
    .replace(/\(\*[^()]*\)/g, (group) => group.replaceAll('|*', '|'))
    .split('/')
  // A negation before another counts twice, since it also looks back.
  const counts = segments.map((segment) => segment.match(/\*+|\+\(|\\x01|\\x02(?=.*\\x01)/g)?.length ?? 0)
  const extra = [...counts, segments.filter((segment) => segment === '**').length].reduce(
    (sum, count) => sum + Math.max(0, count - 1),
    0,
  )
  // A set or its own text, as `translate` writes brackets, is no real choice.
  const choices = glob
    .replaceAll('\\x5d|[', '')
    .split('(')
    .map((group) => group.split('|').length * (group.endsWith('?') ? 2 : 1))
  return choices.reduce((product, count) => product * count, COST_PER_WILDCARD ** extra)
}

/** Expands `{a,b}`, `{1..3}` and `{a..c}`. Picomatch has no ranges of numbers, and cannot anchor each choice. */
function expandLists(glob: string): string[] {
  const results = new Set([glob])
  let steps = 0
  for (const one of results) {
    const range = RANGE.exec(one)
    const found = range ?? LIST.exec(one)
    if (!found) continue
    results.delete(one)
    for (const choice of range ? expandRange(range) : (found[1] ?? '').split(/(?<!\\),/)) {
      results.add(one.slice(0, found.index) + choice + one.slice(found.index + found[0].length))
      if (results.size > MAX_LIST_RESULTS || ++steps > 10 * MAX_LIST_RESULTS)
        throw new Error(`The glob's lists make over ${MAX_LIST_RESULTS} patterns. Use * in place of a list.`)
    }
  }
  return [...results]
}

function* expandRange([
  ,
  from = '',
  to = '',
  firstLetter,
  lastLetter = '',
]: RegExpExecArray): Generator<string> {
  const ends = firstLetter
    ? [firstLetter, lastLetter].map((end) => end.charCodeAt(0))
    : [from, to].map(Number)
  const width = /^0\d/.test(from) || /^0\d/.test(to) ? Math.max(from.length, to.length) : 0
  for (let value = Math.min(...ends); value <= Math.max(...ends); value++)
    yield firstLetter ? String.fromCharCode(value) : String(value).padStart(width, '0')
}

/** As in `.gitignore`, only a slash before the end ties a pattern to the top folder. `**.ts` means any depth. */
function anchor(glob: string): string {
  const whole = glob
    .replace(/^\.?\//, '')
    .replace(/\/$/, '/**')
    .replace(/(^|\/)\*\*+(?=[^/*])/g, '$1**/*')
  return /\/./s.test(glob) || whole.startsWith('**') ? whole : `**/${whole}`
}

function escape(text: string): string {
  return text.replace(/[$^+(){}[\]|"!@\\*?]/g, (character) => `\\x${character.charCodeAt(0).toString(16)}`)
}

/** Picomatch reads `(group)`, `|`, `+`, `"` and `\d` as regular expressions do. In a file name they are text. */
function translate(glob: string): string {
  const output: string[] = []
  const open: { token: string; index: number }[] = []
  const translateToken = (token: string): string => {
    if (token.startsWith('*')) return token.slice(0, 2)
    if (token === '?') return '[^/]'
    if (/^\\./s.test(token)) return escape(token.slice(1))
    if (!/^\[.+\]$/s.test(token)) return escape(token)
    const set = `[${/^\[[!^]./s.test(token) ? '^' : ''}${escape(token.replace(/^\[(?:[!^](?!\]))?|\]$/g, ''))}]`
    return ROUTE_FOLDER.test(token) ? escape(token) : `@(${escape(token)}|${set})`
  }
  for (const token of glob.match(TOKEN) ?? []) {
    const group = token === ')' ? open.pop() : undefined
    if (group && group.token !== '(') {
      if (/[*+]/.test(group.token)) checkRepeatingGroup(output.slice(group.index + 1))
      const isNegation = group.token === '!('
      if (isNegation && output.includes(`${NOT}@(`, group.index))
        throw new Error('A group such as !(a) cannot hold another. Search in several steps.')
      output[group.index] = isNegation ? `${NOT}@(` : group.token
      output.push(isNegation ? `)${NOT_END}` : ')')
    } else if (/^[@?*+!]?\($/.test(token)) {
      // The opening is plain text until its `)` is found.
      open.push({ token, index: output.length })
      output.push(Array.from(token, translateToken).join(''))
    } else output.push(token === '|' && open.some((one) => one.token !== '(') ? '|' : translateToken(token))
  }
  return output.join('')
}

/** A group such as `+(a|aa)` or `*(*a)` can divide one name in exponentially many ways. */
function checkRepeatingGroup(tokens: readonly string[]): void {
  if (tokens.length === 1 && !tokens.includes('*')) return
  const words = tokens.join('').split('|')
  const overlap = (method: 'startsWith' | 'endsWith'): boolean =>
    words.some((word, index) => words.some((other, at) => at !== index && word[method](other)))
  if (words.some((word) => /[*([]/.test(word)) || (overlap('startsWith') && overlap('endsWith'))) {
    throw new Error(
      'A repeating group such as +(a|b) can hold only one [set] or plain words that do not overlap. Use @(a|b) or * instead.',
    )
  }
}
