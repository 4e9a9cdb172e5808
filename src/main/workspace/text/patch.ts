import { nestsAlike, reindenter } from './indentation'
import { withLineFeeds } from './line-endings'
import { findNearestLines, looseForm, type Splice } from './loose-match'
import { applySplices } from './replace-text'

/** One line of a hunk: kept (` `), removed (`-`) or added (`+`). */
interface HunkLine {
  mark: ' ' | '-' | '+'
  text: string
}

export interface Hunk {
  /** The lines after `@@`, such as a class and then its method. The hunk is below them. */
  anchors: string[]
  lines: HunkLine[]
  isAtEnd: boolean
}

export type FilePatch =
  | { kind: 'add'; path: string; content: string }
  | { kind: 'delete'; path: string }
  | { kind: 'update'; path: string; moveTo?: string; hunks: Hunk[] }

const HEADER = /^\*\*\* (Add|Update|Delete) File:(.*)$/
const MOVE = '*** Move to:'
/** The line numbers of a unified diff, which models add out of habit. */
const LINE_NUMBERS = /^-\d+(?:,\d+)? \+\d+(?:,\d+)?(?: @@.*)?$/

function invalid(problem: string): Error {
  return new Error(`The patch is not valid, so nothing was changed. ${problem}`)
}

/** An empty line without a mark is taken as content, except before the next header. */
function withoutEmptyEnd(lines: readonly string[]): string[] {
  return lines.slice(0, lines.findLastIndex((line) => line !== '') + 1)
}

function parseContent(path: string, body: readonly string[]): string {
  const lines = body.filter((line) => line.trimEnd() !== '*** End of File')
  const unmarked = lines.find((line) => line !== '' && !line.startsWith('+'))
  if (unmarked !== undefined)
    throw invalid(`Every line of the new file ${path} has to start with +. This one does not: ${unmarked}`)
  return lines.map((line) => `${line.slice(1)}\n`).join('')
}

function parseHunks(path: string, body: readonly string[]): Hunk[] {
  let hunk: Hunk = { anchors: [], lines: [], isAtEnd: false }
  const hunks = [hunk]
  for (const line of body) {
    const [mark = ' '] = line
    if (line.startsWith('@@')) {
      if (hunk.lines.length > 0) hunks.push((hunk = { anchors: [], lines: [], isAtEnd: false }))
      const anchor = line.slice(2).trim()
      if (anchor && anchor !== '@@' && !LINE_NUMBERS.test(anchor))
        hunk.anchors.push(anchor.replace(/ @@$/, ''))
    } else if (line.trimEnd() === '*** End of File') hunk.isAtEnd = true
    else if (mark === ' ' || mark === '-' || mark === '+') hunk.lines.push({ mark, text: line.slice(1) })
    else if (!line.startsWith('\\ No newline'))
      throw invalid(
        `In ${path}, every line has to start with a space, -, + or @@. This one does not: ${line}`,
      )
  }
  return hunks.filter(({ lines }) => lines.some(({ mark, text }) => mark !== ' ' || text !== ''))
}

function parseSection(header: string, body: string[]): FilePatch {
  const [, action, written = ''] = HEADER.exec(header) ?? []
  const path = written.trim()
  if (!path) throw invalid(`This line names no file: ${header}`)
  if (action === 'Add') return { kind: 'add', path, content: parseContent(path, body) }
  if (action === 'Delete') {
    if (body.every((line) => line.startsWith('-'))) return { kind: 'delete', path }
    throw invalid(`No lines may follow "${header}". To change the file, use "*** Update File:".`)
  }
  const moveTo = body[0]?.startsWith(MOVE) ? body.shift()?.slice(MOVE.length).trim() : undefined
  const hunks = parseHunks(path, body)
  if (hunks.length === 0 && !moveTo) throw invalid(`It has no change for ${path}. Add lines with - or +.`)
  return { kind: 'update', path, moveTo, hunks }
}

/** Parses OpenAI's patch format, V4A. A code fence or here-document around the patch is ignored. */
export function parsePatch(patch: string): FilePatch[] {
  const all = patch.trim().split(/\r?\n/)
  const begin = all.findIndex((line) => line.trim() === '*** Begin Patch')
  const end = all.findLastIndex((line) => line.trimEnd() === '*** End Patch')
  if (begin < 0) {
    throw invalid(
      'Start it with "*** Begin Patch", then "*** Update File: path", "*** Add File: path" or ' +
        '"*** Delete File: path". The headers of a unified diff are not accepted.',
    )
  }
  if (end < begin)
    throw invalid('It has no "*** End Patch" line, so it may be cut off. Send it again, whole.')

  const sections: { header: string; body: string[] }[] = []
  for (const line of all.slice(begin + 1, end)) {
    const section = sections.at(-1)
    if (HEADER.test(line)) sections.push({ header: line, body: [] })
    else if (/^\*\*\* (?:Begin|End) Patch\s*$/.test(line)) continue
    else if (section) section.body.push(line)
    else if (line.trim()) throw invalid(`A line such as "*** Update File: path" has to come before: ${line}`)
  }
  if (sections.length === 0) throw invalid('It names no file.')
  return sections.map(({ header, body }) => parseSection(header, withoutEmptyEnd(body)))
}

const LINES_AROUND = 100

/** From strict to loose. A hunk goes where the strictest form that finds it says. */
const FORMS: ((line: string) => string)[] = [
  (line) => line,
  (line) => line.trimEnd(),
  (line) => looseForm(line).replace(/[\u2010-\u2015\u2212]/g, '-'),
]

/** `hunk` and `lines` count from 1. */
export type PatchOutcome =
  | { kind: 'patched'; text: string }
  | { kind: 'absent'; hunk: number; wanted: string; nearest: string | null }
  | { kind: 'out-of-order' | 'applied'; hunk: number }
  | { kind: 'ambiguous'; hunk: number; lines: number[] }

/** The lines of a file in each of `FORMS`. */
type Forms = string[][]

interface Placement {
  lines: HunkLine[]
  start: number
  end: number
  /** Where else a hunk without an anchor would fit. */
  alternatives: number[]
}

function without(mark: HunkLine['mark'], lines: readonly HunkLine[]): string[] {
  return lines.filter((line) => line.mark !== mark).map(({ text }) => text)
}

function findLines(forms: Forms, wanted: readonly string[], from: number): number[] {
  const [lines = []] = forms
  for (const [level, form] of FORMS.entries()) {
    const have = forms[level] ?? []
    const want = wanted.map(form)
    const starts: number[] = []
    for (let start = from; start + want.length <= have.length; start++) {
      if (!want.every((line, offset) => have[start + offset] === line)) continue
      const pairs = wanted.map((quoted, offset) => ({ quoted, actual: lines[start + offset] ?? '' }))
      if (nestsAlike(pairs.filter(({ quoted }) => quoted.trim() !== ''))) starts.push(start)
    }
    if (starts.length > 0) return starts
  }
  return []
}

/** The line of an anchor, which may be only the start of that line. Several hunks can share one anchor. */
function findAnchor([lines = []]: Forms, anchor: string, from: number, earliest: number): number {
  const wanted = looseForm(anchor)
  const tests = [
    (line: string) => looseForm(line) === wanted,
    (line: string) =>
      looseForm(line)
        .split(wanted)
        .slice(1)
        .some((rest) => !/\w$/.test(wanted) || !/^\w/.test(rest)),
  ]
  for (const test of tests) {
    const below = lines.findIndex((line, index) => index >= from && test(line))
    const found = below >= 0 ? below : lines.findLastIndex((line, index) => index >= earliest && test(line))
    if (found >= 0) return found
  }
  return -1
}

function place(forms: Forms, hunk: Hunk, cursor: number): Placement | null {
  const total = forms[0]?.length ?? 0
  let anchor = -1
  let isAnchored = hunk.anchors.length > 0
  for (const text of hunk.anchors) {
    const found = findAnchor(forms, text, Math.max(cursor, anchor + 1), anchor + 1)
    if (found < 0) isAnchored = false
    else anchor = found
  }
  const old = without('+', hunk.lines)
  if (old.length === 0) {
    if (hunk.anchors.length > 0 && !isAnchored) return null
    const start = isAnchored && !hunk.isAtEnd ? Math.max(cursor, anchor + 1) : total
    return { lines: hunk.lines, start, end: start, alternatives: [] }
  }
  const from = Math.max(cursor, anchor, hunk.isAtEnd ? total - old.length : 0)
  const [start, ...alternatives] = findLines(forms, old, from)
  if (start !== undefined)
    return { lines: hunk.lines, start, end: start + old.length, alternatives: isAnchored ? [] : alternatives }
  // An empty last line may stand for the end of the file, or only separate two hunks.
  const last = hunk.lines.at(-1)
  const endsEmpty = old.length > 1 && last?.mark === ' ' && last.text === ''
  return endsEmpty ? place(forms, { ...hunk, lines: hunk.lines.slice(0, -1) }, cursor) : null
}

/** Kept lines stay as the file has them, and added ones get its indentation. */
function newLines(file: readonly string[], { lines, start }: Placement): string[] {
  const pairs = without('+', lines)
    .map((quoted, offset) => ({ quoted, actual: file[start + offset] ?? '' }))
    .filter(({ quoted }) => quoted.trim() !== '')
  const isExact = pairs.every(({ quoted, actual }) => quoted.trimEnd() === actual.trimEnd())
  const around = file.slice(Math.max(0, start - LINES_AROUND), start + LINES_AROUND)
  const reindent = isExact ? (line: string) => line : reindenter(pairs, without('-', lines), around)
  let next = start
  return lines.flatMap(({ mark, text }) => {
    if (mark === '+') return reindent(text)
    const actual = file[next++] ?? ''
    return mark === ' ' ? actual : []
  })
}

function explainMiss(text: string, forms: Forms, hunk: Hunk, number: number): PatchOutcome {
  const old = without('+', hunk.lines)
  const isInFile = (lines: string[]): boolean => lines.length > 0 && findLines(forms, lines, 0).length > 0
  if (isInFile(old)) return { kind: 'out-of-order', hunk: number }
  if (hunk.lines.some(({ mark }) => mark === '+') && isInFile(without('-', hunk.lines)))
    return { kind: 'applied', hunk: number }
  const wanted = (old.length > 0 ? old : hunk.anchors).join('\n')
  return { kind: 'absent', hunk: number, wanted, nearest: findNearestLines(text, wanted) }
}

/** Applies hunks from the top down. Line endings, and whether the last line has one, stay as they are. */
export function applyHunks(original: string, hunks: readonly Hunk[]): PatchOutcome {
  const isUnended = /[^\r\n]$/.test(original.slice(-1))
  const ended = isUnended ? original + (/\r\n?|\n/.exec(original)?.[0] ?? '\n') : original
  const text = withLineFeeds(ended)
  const lines = text.split('\n').slice(0, -1)
  const forms = FORMS.map((form) => lines.map(form))

  const placements: Placement[] = []
  for (const [index, hunk] of hunks.entries()) {
    const previous = placements.at(-1)
    // Two hunks may quote the same unchanged lines between them.
    while (previous && previous.lines.at(-1)?.mark === ' ' && !place(forms, hunk, previous.end)) {
      previous.lines = previous.lines.slice(0, -1)
      previous.end--
    }
    const placement = place(forms, hunk, previous?.end ?? 0)
    if (!placement) return explainMiss(text, forms, hunk, index + 1)
    placements.push(placement)
  }
  for (const [index, { start, end, alternatives }] of placements.entries()) {
    // A place below the next hunk cannot be meant, since hunks are in order.
    const possible = alternatives.filter(
      (alternative) => alternative + end - start <= (placements[index + 1]?.start ?? Infinity),
    )
    if (possible.length > 0)
      return { kind: 'ambiguous', hunk: index + 1, lines: [start, ...possible].map((line) => line + 1) }
  }

  const offsets = [0]
  for (const line of lines) offsets.push((offsets.at(-1) ?? 0) + line.length + 1)
  const splices = placements.map((placement): Splice => ({
    start: offsets[placement.start] ?? text.length,
    end: offsets[placement.end] ?? text.length,
    text: newLines(lines, placement)
      .map((line) => `${line}\n`)
      .join(''),
  }))
  const patched = applySplices(ended, splices)
  return { kind: 'patched', text: isUnended ? patched.replace(/(?:\r\n?|\n)$/, '') : patched }
}
