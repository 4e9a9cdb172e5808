// Builds test files for a scratch copy: as the work left them, but with the removed and skipped tests put back.
import { grouped } from '../../undo/steps'
import type { Fate, Located, TestComparison, TestFile } from './compare-tests'
import type { Language } from './languages'
import { findAll, findInlineTests, findTests, readSource, type Span } from './test-cases'
import { listWords } from './weakening'

const DIFF_TIME_LIMIT_MS = 1000

/** A line of the code between the tests, or a whole test. The same test has the same key before and after. */
interface Piece {
  key: string
  text: string
  fate?: Fate
  isAdded?: boolean
}

interface Hunk {
  before: Piece[]
  after: Piece[]
}

const isTest = (key: string): boolean => key.startsWith('\0')
const join = (pieces: readonly Piece[]): string => pieces.map(({ text }) => text).join('')

const countOpen = (masked: string): number => findAll(/\{/, masked).length - findAll(/\}/, masked).length

function findRegion(text: string, { isInline, language }: TestFile): Span {
  return isInline && language ? findInlineTests(text, language) : { start: 0, end: text.length }
}

/** The source file `code` with the inline tests of another version of it. */
export function swapInlineTests(file: TestFile, code: string, tests: string): string {
  const [old, taken] = [findRegion(code, file), findRegion(tests, file)]
  return `${code.slice(0, old.start)}\n${tests.slice(taken.start, taken.end)}\n${code.slice(old.end)}`
}

function splitPieces(
  text: string,
  region: Span,
  tests: readonly Located[],
  toPiece: (test: Located) => Piece,
): Piece[] {
  const toLines = (start: number, end: number): Piece[] =>
    (text.slice(start, end).match(/.*\S.*\n*/g) ?? [])
      .filter((line) => line.trim() !== ';')
      .map((line) => ({ key: line.trim(), text: line.endsWith('\n') ? line : `${line}\n` }))
  return [
    ...tests.flatMap((test, at) => [
      ...toLines(tests[at - 1]?.end ?? region.start, test.start),
      toPiece(test),
    ]),
    ...toLines(tests.at(-1)?.end ?? region.start, region.end),
  ]
}

async function findHunks(before: Piece[], after: Piece[]): Promise<Hunk[] | undefined> {
  const { diffArrays } = await import('diff')
  const comparator = (one: Piece, other: Piece): boolean => one.key === other.key
  const parts = diffArrays(before, after, { comparator, timeout: DIFF_TIME_LIMIT_MS })
  if (!parts) return undefined
  const hunks: Hunk[] = []
  let open: Hunk | undefined
  for (const { added, removed, value } of parts) {
    if (!added && !removed) {
      hunks.push({ before: value, after: value })
      open = undefined
    } else {
      if (!open) hunks.push((open = { before: [], after: [] }))
      open[added ? 'after' : 'before'].push(...value)
    }
  }
  return hunks
}

/** The hunks to take back: those with a lost test or a new skip, and those with the names that such hunks use. */
function chooseHunks(hunks: readonly Hunk[], language: Language): Set<Hunk> {
  const { headSkip, outerSkip, only } = language
  const mask = (pieces: Piece[]): string =>
    readSource(join(pieces.filter(({ key }) => !isTest(key))), language).masked
  const hasSkip = (pieces: Piece[]): boolean =>
    [headSkip, outerSkip, only].some(
      (pattern) => findAll(pattern, mask(pieces).replace(/^[ \t]+/gm, '')).length > 0,
    )
  const differing = hunks.filter(({ before, after }) => before !== after)
  const chosen = new Set(
    differing.filter(({ before, after }) => before.some(({ fate }) => fate && !fate.after) || hasSkip(after)),
  )

  const declared = listWords(mask(hunks.flatMap(({ after }) => after)))
  const restored = hunks.flatMap(({ before }) => before.filter(({ fate }) => fate?.weakening))
  const used = listWords(join(restored))
  for (let size = -1; size !== chosen.size;) {
    size = chosen.size
    for (const { before } of chosen) for (const word of listWords(mask(before))) used.add(word)
    for (const hunk of differing) {
      // Go names an import only by its path, which is a string.
      const words = listWords(join(hunk.before.filter(({ fate }) => !fate)))
      const kept = listWords(join(hunk.after))
      if ([...words].some((word) => used.has(word) && !declared.has(word) && !kept.has(word)))
        chosen.add(hunk)
    }
  }

  // A group that is taken back has its closing bracket in another hunk.
  const measureShift = ({ before, after }: Hunk): number => countOpen(mask(before)) - countOpen(mask(after))
  let open = 0
  for (const hunk of differing) {
    const shift = measureShift(hunk)
    if (open * shift < 0) chosen.add(hunk)
    if (chosen.has(hunk)) open += shift
  }
  return chosen
}

/** `target` is the file that has the remaining tests of `file`: the same one, unless it has moved. */
async function mergeTests(
  file: TestFile,
  target: TestFile,
  allFates: readonly Fate[],
): Promise<string | undefined> {
  const { language } = file
  if (!language || file.before === null) return undefined
  const [before, after] = [file.before, target.after ?? '']
  const fates = allFates.filter((fate) => fate.before.path === file.path)
  const toPiece = (test: Located): Piece => {
    const at = fates.findIndex((fate) => fate.before === test || fate.after === test)
    const fate = fates[at]
    const key = at < 0 ? `\0new ${test.start}` : `\0${at}`
    if (fate?.weakening) return { key, fate, text: `${before.slice(fate.before.start, fate.before.end)}\n` }
    const now = fate ? fate.after : test
    const text = now?.path === target.path ? after.slice(now.start, now.end) : ''
    return { key, fate, isAdded: !fate, text: `${language.only ? text.replace(language.only, '') : text}\n` }
  }
  const region = findRegion(after, target)
  const hunks = await findHunks(
    splitPieces(before, findRegion(before, file), file.oldTests, toPiece),
    splitPieces(after, region, target.newTests, toPiece),
  )
  if (!hunks) return undefined

  const chosen = chooseHunks(hunks, language)
  const declared = listWords(
    join(
      hunks
        .flatMap((hunk) => (chosen.has(hunk) ? hunk.before : hunk.after))
        .filter(({ key }) => !isTest(key)),
    ),
  )
  const dropped = [
    ...listWords(
      join(
        [...chosen].flatMap((hunk) => hunk.after.filter(({ key }) => !isTest(key) && !/^(\/\/|#)/.test(key))),
      ),
    ),
  ]
  const isUsable = ({ isAdded, text }: Piece): boolean => {
    const words = isAdded ? listWords(text) : undefined
    return !words || !dropped.some((word) => words.has(word) && !declared.has(word))
  }
  const seen = new Set<string>()
  const pieces = hunks
    .flatMap((hunk) =>
      chosen.has(hunk) ? [...hunk.before, ...hunk.after.filter(({ key }) => isTest(key))] : hunk.after,
    )
    .filter((piece) => !isTest(piece.key) || (!seen.has(piece.key) && seen.add(piece.key) && isUsable(piece)))
  const merged = `${after.slice(0, region.start)}${join(pieces)}${after.slice(region.end)}`

  const tests = findTests(merged, language)
  const isBack = ({ before: lost, weakening }: Fate): boolean =>
    !weakening ||
    tests.some(({ title, skips }) => title === lost.title && skips.every((skip) => lost.skips.includes(skip)))
  const isWhole =
    countOpen(readSource(merged, language).masked) === countOpen(readSource(after, language).masked)
  return isWhole && fates.every(isBack) ? merged : undefined
}

/** The new text of each test file that has lost something, by path. Honest edits to the other tests are kept. */
export async function restoreTests({ files, fates }: TestComparison): Promise<Map<string, string>> {
  const restored = new Map<string, string>()
  const byFile = grouped(fates, ({ before }) => before.path)
  for (const file of files) {
    const own = byFile.get(file.path) ?? []
    if (file.before === null || !own.some(({ weakening }) => weakening)) continue
    const movedTo = file.after === null ? own.find(({ after }) => after)?.after?.path : file.path
    const target = files.find(({ path }) => path === movedTo && !restored.has(path))
    const merged = target && (await mergeTests(file, target, fates))
    // Where the versions cannot be merged, the tests as they were stand in. That errs on the side of asking the user.
    if (merged) restored.set(target.path, merged)
    else
      restored.set(
        file.path,
        file.isInline && file.after !== null ? swapInlineTests(file, file.after, file.before) : file.before,
      )
  }
  return restored
}
