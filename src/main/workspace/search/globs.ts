const MAX_GLOB_CHARACTERS = 2000
/** Groups that repeat or negate cost far more time than anything else. */
const MAX_COSTLY_GROUPS = 4
const RANGE = /^(?:(-?\d{1,15})\.\.(-?\d{1,15})|([a-z])\.\.([a-z]))$/i
/** Web frameworks name folders like `[user-id]`, which is no range of characters. */
const ROUTE_FOLDER = /^\[[\w.[]*[a-z]{2}-[a-z]{2}[\w-]*\]$/i

/**
 * A piece of a glob. From every position where it may start, it gives every position where it may end.
 * Following all of them at once takes polynomial time. A regular expression, which is what glob libraries
 * make, tries one after another and needs minutes for `*a*a*a*a*a*a*a*a*a*b`.
 */
type Step = (text: string, starts: readonly number[]) => readonly number[]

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
 * Ripgrep's own `--glob` is no use for this: whatever it matches is exempt from `.gitignore`.
 */
export function globMatcher(pattern: string): (file: string) => boolean {
  if (pattern.length > MAX_GLOB_CHARACTERS)
    throw new Error(`The glob is over ${MAX_GLOB_CHARACTERS} characters long. Use a shorter one.`)
  if (pattern.split(/[*+!]\(/).length - 1 > MAX_COSTLY_GROUPS)
    throw new Error(`The glob has more than ${MAX_COSTLY_GROUPS} groups like *(a), +(a) or !(a). Use fewer.`)
  const glob = pattern.normalize('NFC')
  const isList = glob.startsWith('{') && closingIndex(glob, 0) === glob.length - 1
  const matchers = (isList ? splitChoices(glob.slice(1, -1), ',') : []).map(globMatcher)
  const isAnchored = glob.replace(/\/$/, '').includes('/')
  const isName = !glob.includes('/')
  const whole = glob.replace(/^\.?\//, '').replace(/\/$/, '/**')
  const step = compile(isAnchored || isName ? whole : `**/${whole}`)
  return (file) => {
    const text = (isName ? file.slice(file.lastIndexOf('/') + 1) : file).normalize('NFC')
    return step(text, [0]).includes(text.length) || matchers.some((matches) => matches(file))
  }
}

function compile(glob: string): Step {
  const steps: Step[] = []
  for (let at = 0; at < glob.length;) {
    const [step, length] = readStep(glob, at)
    steps.push(step)
    at += length
  }
  return (text, starts) => {
    let positions = starts
    for (const step of steps) if ((positions = step(text, positions)).length === 0) break
    return positions
  }
}

/** The step at a position, and how much of the glob it takes. Brackets and braces also match themselves. */
function readStep(glob: string, at: number): [Step, number] {
  const rest = glob.slice(at)
  const opening = /^(?:\{|[@?*+!]\()/.exec(rest)?.[0]
  const end = opening ? closingIndex(rest, opening.length - 1) : -1
  if (opening && end >= 0) {
    const inside = rest.slice(opening.length, end)
    const group = opening === '{' ? braces(inside) : extended(opening, inside)
    return [anyOf([group, literal(rest.slice(0, end + 1))]), end + 1]
  }
  const folders = at === 0 || glob[at - 1] === '/' ? /^(?:\*\*\/)+|^\*\*+/.exec(rest)?.[0] : undefined
  if (folders) return [folders.endsWith('/') ? anyFolders : anything, folders.length]
  const [token = ''] = /^(?:[*?]|\\.|\[[^\]/]+\]|.[^*?\\[{@+!]*)/su.exec(rest) ?? []
  if (token === '*') return [anyName, 1]
  if (token === '?') return [character(/[^/]/uy), 1]
  if (/^\\./s.test(token)) return [literal(token.slice(1)), token.length]
  return [/^\[[^\]/]+\]$/.test(token) ? brackets(token) : literal(token), token.length]
}

/** Where the brace or parenthesis at `open` is closed, or -1. */
function closingIndex(glob: string, open: number): number {
  const closer = glob[open] === '{' ? '}' : ')'
  for (let at = open, depth = 0; at < glob.length; at++) {
    if (glob[at] === '\\') at++
    else if (glob[at] === glob[open]) depth++
    else if (glob[at] === closer && --depth === 0) return at
  }
  return -1
}

function splitChoices(inside: string, separator: string): string[] {
  const choices: string[] = []
  let start = 0
  for (let at = 0; at < inside.length; at++) {
    if (inside[at] === '\\') at++
    else if (inside[at] === '{' || inside[at] === '(') at = Math.max(at, closingIndex(inside, at))
    else if (inside[at] === separator) {
      choices.push(inside.slice(start, at))
      start = at + 1
    }
  }
  return [...choices, inside.slice(start)]
}

function span(first: number, last: number): number[] {
  const positions: number[] = []
  for (let position = first; position <= last; position++) positions.push(position)
  return positions
}

function nameEnd(text: string, start: number): number {
  const slash = text.indexOf('/', start)
  return slash < 0 ? text.length : slash
}

const anything: Step = (text, starts) => span(Math.min(...starts), text.length)

const anyFolders: Step = (text, starts) => {
  const ends = new Set(starts)
  for (let at = text.indexOf('/', Math.min(...starts)); at >= 0; at = text.indexOf('/', at + 1))
    ends.add(at + 1)
  return [...ends]
}

const anyName: Step = (text, starts) => {
  const ends: number[] = []
  for (const start of starts.toSorted((a, b) => a - b))
    if (start > (ends.at(-1) ?? -1)) ends.push(...span(start, nameEnd(text, start)))
  return ends
}

function literal(wanted: string): Step {
  return (text, starts) =>
    starts.filter((start) => text.startsWith(wanted, start)).map((start) => start + wanted.length)
}

function character(sticky: RegExp): Step {
  return (text, starts) =>
    starts.flatMap((start) => {
      sticky.lastIndex = start
      return sticky.test(text) ? sticky.lastIndex : []
    })
}

function anyOf(steps: readonly Step[]): Step {
  return (text, starts) => [...new Set(steps.flatMap((step) => step(text, starts)))]
}

function brackets(token: string): Step {
  if (ROUTE_FOLDER.test(token)) return literal(token)
  const isNegated = /^\[[!^]/.test(token)
  const members = token.slice(isNegated ? 2 : 1, -1).replace(/[[\\^]/g, '\\$&')
  try {
    return anyOf([literal(token), character(new RegExp(`[${isNegated ? '^/' : ''}${members}]`, 'uy'))])
  } catch {
    throw new Error(
      `The glob has a bad range, ${token}. Put a backslash before a bracket that is part of a name.`,
    )
  }
}

/** `{a,b}`, `{1..3}` or `{a..c}`. */
function braces(inside: string): Step {
  const [range, from = '', to = '', firstLetter, lastLetter] = RANGE.exec(inside) ?? []
  if (!range) return anyOf(splitChoices(inside, ',').map(compile))
  if (firstLetter) return brackets(`[${[firstLetter, lastLetter ?? ''].sort().join('-')}]`)
  const [low, high] = [Math.min(Number(from), Number(to)), Math.max(Number(from), Number(to))]
  const longest = Math.max(from.length, to.length)
  const width = /^0\d/.test(from) || /^0\d/.test(to) ? longest : 0
  const isInRange = (digits: string): boolean =>
    String(Number(digits)).padStart(width, '0') === digits && Number(digits) >= low && Number(digits) <= high
  return (text, starts) => [
    ...new Set(
      starts.flatMap((start) =>
        span(start + 1, Math.min(text.length, start + longest)).filter((end) =>
          isInRange(text.slice(start, end)),
        ),
      ),
    ),
  ]
}

/** Bash's `@(a|b)`, `?(a|b)`, `+(a|b)`, `*(a|b)` and `!(a|b)`. */
function extended(opening: string, inside: string): Step {
  const once = anyOf(splitChoices(inside, '|').map(compile))
  if (opening === '@(') return once
  if (opening === '?(') return anyOf([literal(''), once])
  // Without this cache, groups within groups would take exponential time.
  let cache = { text: '', ends: new Map<number, Set<number>>() }
  const endsFrom = (text: string, start: number): Set<number> => {
    if (cache.text !== text) cache = { text, ends: new Map() }
    const ends = cache.ends.get(start) ?? new Set(once(text, [start]))
    cache.ends.set(start, ends)
    return ends
  }
  return (text, starts) => {
    const ends = new Set(opening === '*(' ? starts : [])
    if (opening === '!(') {
      for (const start of starts)
        for (const end of span(start, nameEnd(text, start)))
          if (!endsFrom(text, start).has(end)) ends.add(end)
    } else {
      for (const positions of [starts, ends])
        for (const start of positions) for (const end of endsFrom(text, start)) ends.add(end)
    }
    return [...ends]
  }
}
