// Finds the tests in a file. This is no full parser: it blanks comments and strings, and then follows brackets and
// indentation. So it also reads a file that does not compile.
import type { Head, Language } from './languages'

export interface Span {
  start: number
  end: number
}

export interface TestCase extends Span {
  /** Empty for a file that is one script of assertions. */
  title: string
  /** The titles of the groups around the test. */
  group: string
  /** The test without its title and comments. */
  code: string
  /** The same from the end of its head, with the strings masked too. */
  body: string
  /** What turns the test off, as it is written here or around the test. */
  skips: string[]
}

interface Block extends Span {
  bodyStart: number
  title: Span
  isGroup: boolean
  isCall: boolean
}

/** Three views of one text, with the same positions. */
interface Source {
  text: string
  /** Comments are blank. */
  code: string
  /** Strings are "___" as well. */
  masked: string
  /** The position of each bracket's partner. */
  pairs: Map<number, number>
}

/** A title comes this soon after its head, and a body this soon after its title. */
const MAX_HEAD_CHARACTERS = 4000

export function findAll(pattern: RegExp | undefined, text: string): RegExpExecArray[] {
  return pattern ? [...text.matchAll(new RegExp(pattern.source, `gmd${pattern.flags}`))] : []
}

export function readSource(text: string, { comments, strings }: Language): Source {
  let [code, masked] = ['', '']
  for (const match of text.matchAll(new RegExp(`(?<comment>${comments.source})|${strings.source}`, 'gm'))) {
    const plain = text.slice(code.length, match.index)
    const blank = match.groups?.comment && match[0].replace(/[^\n]/g, ' ')
    code += plain + (blank ?? match[0])
    masked += plain + (blank ?? `"${'_'.repeat(match[0].length - 2)}"`)
  }
  const rest = text.slice(code.length)
  return { text, code: code + rest, masked: masked + rest, pairs: pairBrackets(masked + rest) }
}

/** Each kind of bracket has its own stack, so the `)` of a shell's `case` does not upset the braces. */
function pairBrackets(masked: string): Map<number, number> {
  const pairs = new Map<number, number>()
  const stacks: number[][] = [[], [], []]
  for (const { 0: bracket, index } of masked.matchAll(/[()[\]{}]/g)) {
    const kind = '()[]{}'.indexOf(bracket)
    const stack = stacks[kind >> 1] ?? []
    const opener = kind % 2 === 0 ? void stack.push(index) : stack.pop()
    if (opener !== undefined) pairs.set(opener, index).set(index, opener)
  }
  return pairs
}

function matchAt(pattern: RegExp, text: string, position: number): string | undefined {
  const sticky = new RegExp(pattern.source, 'y')
  sticky.lastIndex = position
  return sticky.exec(text)?.[0]
}

type Extent = Pick<Block, 'end' | 'bodyStart'> & { title?: Span }

/** `test.each(rows)('title', …)` is several calls, of which the last has the title. */
function measureCall({ masked, pairs }: Source, from: number): Extent | undefined {
  let [opener, end] = [-1, from]
  for (let next; (next = matchAt(/[ \t]*(?:"_*")?\(/, masked, end));) {
    opener = end + next.length - 1
    const closer = pairs.get(opener)
    if (closer === undefined) return undefined
    end = closer + 1
  }
  const inside = opener < 0 ? '' : masked.slice(opener + 1, end - 1)
  const [, space = '', first = ''] =
    /^(\s*)("_*"(?:\s*\+\s*(?:"_*"|[\w.]+))*|[\w$.]+(?=\s*,))/.exec(inside) ?? []
  const callback = inside.search(/=>|\bfunction\b/)
  if (!first || (!first.startsWith('"') && callback < 0)) return undefined

  const start = opener + 1 + space.length
  const bodyStart = callback < 0 ? end - 1 : opener + 1 + callback
  // Pest chains its modifiers after the call.
  for (let next; (next = matchAt(/\s*->\w+\(/, masked, end));)
    end = (pairs.get(end + next.length - 1) ?? masked.length - 1) + 1
  return { end, bodyStart, title: { start, end: start + first.length } }
}

function measureBraces({ masked, pairs }: Source, from: number): Extent | undefined {
  let arrow: number | undefined
  for (let at = from; at < Math.min(masked.length, from + MAX_HEAD_CHARACTERS); at++) {
    const character = masked[at]
    if (character === '(' || character === '[') at = pairs.get(at) ?? at
    else if (character === '=') arrow ??= at
    else if (character === '{')
      return { bodyStart: arrow ?? at, end: (pairs.get(at) ?? masked.length - 1) + 1 }
    // A body that is one expression has no braces.
    else if (character === ';' || character === '}' || (arrow && matchAt(/\n\s*[\n@]/, masked, at)))
      return arrow ? { bodyStart: arrow, end: character === ';' ? at + 1 : at } : undefined
  }
  return undefined
}

function measureIndent({ masked, pairs }: Source, start: number, from: number): Extent {
  const depth = matchAt(/[ \t]*/, masked, start)?.length ?? 0
  let bodyStart: number | undefined
  let at = from
  for (; at < masked.length; at++) {
    const character = masked[at] ?? ''
    if (bodyStart === undefined && matchAt(/[\n{]|:(?<=\)[^()\n]{0,80}:)|\bdo\b/, masked, at)) bodyStart = at
    if ('([{'.includes(character)) at = pairs.get(at) ?? at
    if (character !== '\n' || masked[at - 1] === '\\') continue
    const gap = matchAt(/\s*/, masked, at) ?? ''
    const indent = gap.length - gap.lastIndexOf('\n') - 1
    if (indent > depth && at + gap.length < masked.length) at += gap.length - 1
    else if (indent === depth && matchAt(/end\b/, masked, at + gap.length))
      return { bodyStart: bodyStart ?? at, end: at + gap.length + 'end'.length }
    else break
  }
  return { bodyStart: bodyStart ?? at, end: at }
}

/** Where the decorators above a line begin. */
function findDecorators({ masked, pairs }: Source, from: number): number {
  for (let start = from; ;) {
    let at = start - 1
    while (at >= 0 && /\s/.test(masked[at] ?? '')) at--
    if (at < 0) return start
    const line = masked.lastIndexOf('\n', Math.min(at, pairs.get(at) ?? at)) + 1
    if (!matchAt(/[ \t]*@/, masked, line)) return start
    start = line
  }
}

/** Annotations and modifiers reach back to the end of the statement before. */
function findAnnotations({ masked, text, pairs }: Source, from: number): number {
  let at = from - 1
  for (; at >= Math.max(0, from - MAX_HEAD_CHARACTERS) && !'{};'.includes(masked[at] ?? ''); at--)
    if (masked[at] === ')' || masked[at] === ']') at = pairs.get(at) ?? at
  // Kotlin ends no statement with a semicolon.
  const statement = findAll(
    /^[ \t]*(?:import|package|(?:\w+ )*(?:va[lr]|fun))\b.*\n/,
    masked.slice(at + 1, from),
  ).at(-1)
  const start = at + 1 + (statement ? statement.index + statement[0].length : 0)
  return Math.min(from, start + (matchAt(/\s*/, text, start)?.length ?? 0))
}

function readBlock(source: Source, head: Head, match: RegExpExecArray): Block | undefined {
  const from = match.index + match[0].length
  const { extent, isAnnotated, marker, commentMarker, isGroup = false } = head
  const measured =
    extent === 'call'
      ? measureCall(source, from)
      : extent === 'braces'
        ? measureBraces(source, from)
        : measureIndent(source, match.index, from)
  if (!measured) return undefined

  const findStart = extent === 'indent' ? findDecorators : findAnnotations
  const start = isAnnotated ? findStart(source, match.index) : match.index
  const isMarked =
    !marker ||
    marker.test(source.masked.slice(start, measured.bodyStart + 1)) ||
    commentMarker?.test(source.text.slice(start, from))
  const [titleStart, titleEnd] = match.indices?.groups?.title ?? [from, from]
  return isMarked
    ? { start, isGroup, isCall: extent === 'call', title: { start: titleStart, end: titleEnd }, ...measured }
    : undefined
}

const holds = (outer: Span, position: number): boolean => outer.start <= position && position < outer.end

/** The tests, each with the blocks around it. A test that has subtests counts as their group. */
function nestBlocks(blocks: readonly Block[]): { test: Block; around: Block[] }[] {
  const tests: { test: Block; around: Block[] }[] = []
  let open: Block[] = []
  for (const block of blocks.toSorted((one, other) => one.start - other.start || other.end - one.end)) {
    open = open.filter((outer) => holds(outer, block.start))
    const last = tests.at(-1)?.test
    const isInTest = last !== undefined && open.includes(last)
    // Only a call makes a subtest. A function that is declared in a test is a helper.
    if (isInTest && (block.isGroup || block.start < last.bodyStart || !block.isCall || block.end > last.end))
      continue
    if (isInTest) tests.pop()
    if (!block.isGroup) tests.push({ test: block, around: [...open] })
    open.push(block)
  }
  return tests
}

/** Each match with its arguments, so that a changed condition counts as a new skip. */
function listSkips({ masked, pairs }: Source, pattern: RegExp | undefined, { start, end }: Span): string[] {
  return findAll(pattern, masked.slice(start, end)).map(({ 0: found, index }) => {
    const after = start + index + found.length
    const isCondition = masked[after] === '(' && !/\.(?:skip|todo|fixme|fails?|failing)$/.test(found)
    const text = masked.slice(start + index, isCondition ? pairs.get(after) : after)
    return text.replace(/"_*"|[\s,(]/g, '')
  })
}

function readTitle({ code, masked }: Source, { start, end }: Span): string {
  const isString = /^"_*"$/.test(masked.slice(start, end))
  const title = isString ? code.slice(start + 1, end - 1).replace(/\\(['"`])/g, '$1') : code.slice(start, end)
  return title.replace(/\s+/g, ' ')
}

/** The tests in order. They do not overlap. `text` has line feeds only. */
export function findTests(text: string, language: Language): TestCase[] {
  const source = readSource(text, language)
  const { code, masked } = source
  const blocks = language.heads.flatMap((head) =>
    findAll(head.pattern, masked).flatMap((match) => readBlock(source, head, match) ?? []),
  )
  const tests = nestBlocks(blocks)
  const toHead = ({ start, bodyStart }: Block): Span => ({ start, end: bodyStart })
  const focused = blocks.filter((block) => listSkips(source, language.only, toHead(block)).length > 0)
  const outerSkips = findAll(language.outerSkip, masked)
    .filter(({ index }) => !tests.some(({ test }) => holds(test, index)))
    .map(({ 0: found, index }) => ({
      found: found.replace(/"_*"|\s/g, ''),
      scope: blocks.filter((block) => holds(block, index)),
    }))

  return tests.map(({ test, around }) => {
    const chain = [...around, test]
    const isLeftOut = focused.length > 0 && !chain.some((block) => focused.includes(block))
    const head = code.slice(test.start, test.title.start)
    return {
      start: test.start,
      end: test.end,
      title: readTitle(source, test.title),
      group: around.map(({ title }) => readTitle(source, title)).join(' '),
      code: (language.only ? head.replace(language.only, '') : head) + code.slice(test.title.end, test.end),
      body: masked.slice(test.bodyStart, test.end),
      skips: [
        ...chain.flatMap((block) => listSkips(source, language.headSkip, toHead(block))),
        ...listSkips(source, language.bodySkip, { start: test.bodyStart, end: test.end }),
        ...outerSkips.flatMap(({ found, scope }) =>
          scope.every((block) => around.includes(block)) ? found : [],
        ),
        ...(isLeftOut ? ['only'] : []),
      ],
    }
  })
}

/** A file that declares no tests, but is one: a script of assertions. */
export function readWholeFile(text: string, language: Language): TestCase {
  const source = readSource(text, language)
  const span = { start: 0, end: text.length }
  const skips = listSkips(source, language.outerSkip, span)
  return { ...span, title: '', group: '', code: source.code, body: source.masked, skips }
}

/** The part of a source file that its tests take up: their module, or else from the first test to the last. */
export function findInlineTests(text: string, language: Language): Span {
  const { masked, pairs } = readSource(text, language)
  const modules = findAll(/(?:#\[cfg\([^\n]*\)\]\s*)+(?:pub\s+)?mod\s+\w+\s*\{/, masked)
    .filter(({ 0: head }) => /test/.test(head))
    .map(({ 0: head, index }) => ({
      start: index,
      end: (pairs.get(index + head.length - 1) ?? text.length - 1) + 1,
    }))
  const spans = [...modules, ...findTests(text, language)]
  if (spans.length === 0) return { start: text.length, end: text.length }
  return {
    start: Math.min(...spans.map(({ start }) => start)),
    end: Math.max(...spans.map(({ end }) => end)),
  }
}
