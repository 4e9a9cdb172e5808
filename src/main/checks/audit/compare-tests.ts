// Pairs the tests before the work with those after it, across all changed files, so that a move is no removal.
import { TEST_CHANGE_ORDER } from '#contract/audit'
import type { TestChange } from '#contract/verdict'
import { grouped } from '../../undo/steps'
import { belongsToTests, findLanguage, hasTestName, isFixture, type Language, mayBeHelper } from './languages'
import { findInlineTests, findTests, readSource, readWholeFile, type TestCase } from './test-cases'
import { countAssertions, findWeakening, measureSimilarity, normalise, type Weakening } from './weakening'

const MAX_TITLES = 50
const MAX_TITLE_CHARACTERS = 200
/** Comparing every lost test with every new one is slow. Past these limits, a rewritten test counts as removed. */
const MAX_COMPARED_TESTS = 200
const MAX_COMPARED_PAIRS = 5000
/** Where people put tests to keep them from running. */
const PARKED =
  /(?:^|\/)(?:\.[^/]+|_?(?:disabled|skip(?:ped)?|ignored?|archived?|old|attic|backup|quarantined?)(?:[-_]tests?)?)\/|\.(?:disabled|skip(?:ped)?|ignored?|bak|old|off)\./i

/** A changed file's text, with line feeds only. `null`: there is no file. A binary file has its hash instead. */
export interface TextChange {
  path: string
  before: string | null
  after: string | null
}

export interface Located extends TestCase {
  path: string
}

/** What became of one test. */
export interface Fate {
  before: Located
  after?: Located
  weakening?: Weakening
  isChanged: boolean
}

export interface TestFile extends TextChange {
  language?: Language
  /** The tests share the file with the code that they test. */
  isInline: boolean
  oldTests: Located[]
  newTests: Located[]
}

export interface TestComparison {
  files: TestFile[]
  fates: Fate[]
  changes: TestChange[]
}

function readTests(path: string, text: string | null, language: Language | undefined): Located[] {
  if (!language || text === null || isFixture(path)) return []
  const tests = findTests(text, language)
  if (tests.length > 0 || !belongsToTests(path) || mayBeHelper(path))
    return tests.map((test) => ({ ...test, path }))
  const whole = readWholeFile(text, language)
  const isTest = hasTestName(path) || (!language.needsName && countAssertions(whole.body) > 0)
  return isTest && whole.code.trim() ? [{ ...whole, path }] : []
}

/** `isRun`: a check runs the file, so its tests count whatever its name. */
export function readTestFile(change: TextChange, isRun: boolean): TestFile | undefined {
  const { path, before, after } = change
  const language = findLanguage(path)
  const belongs = belongsToTests(path)
  if (!belongs && !isRun && !language?.isInline) return undefined
  const [oldTests, found] = [readTests(path, before, language), readTests(path, after, language)]
  if (!belongs && oldTests.length + found.length === 0) return undefined

  // A file whose tests are all gone is no script of assertions, and a script stays one when its assertions go.
  const wasScript = oldTests[0]?.end === before?.length && oldTests[0]?.title === ''
  let newTests = found.filter(
    ({ title, end }) => wasScript || oldTests.length === 0 || title || end !== after?.length,
  )
  if (wasScript && language && after?.trim()) newTests = [{ ...readWholeFile(after, language), path }]
  return { ...change, language, isInline: !belongs && !isRun, oldTests, newTests }
}

/** Whether a runner that found the test in its old file will look in the new one, as far as names can tell. */
function isStillFound({ path: from }: Located, { path: to }: Located): boolean {
  if (from === to) return true
  const losesName = findLanguage(to)?.needsName && hasTestName(from) && !hasTestName(to)
  return !losesName && (PARKED.test(from) || !PARKED.test(to))
}

/** From the surest sign that two tests are the same to the least sure. An empty key matches nothing. */
const KEYS: ((test: Located) => string)[] = [
  ({ path, group, title, code }) => [path, group, title, normalise(code)].join('\0'),
  ({ path, title, code }) => [path, title, normalise(code)].join('\0'),
  ({ path, group, title }) => [path, group, title].join('\0'),
  ({ title, code }) => [title, normalise(code)].join('\0'),
  ({ path, title }) => [path, title].join('\0'),
  ({ code }) => normalise(code),
  ({ group, title }) => title && [group, title].join('\0'),
]

function pairTests(files: readonly TestFile[]): Map<Located, Located> {
  const pairs = new Map<Located, Located>()
  const lost = new Set(files.flatMap(({ oldTests }) => oldTests))
  const gained = new Set(files.flatMap(({ newTests }) => newTests))
  const pair = (before: Located, after: Located | undefined): void => {
    if (!after || !lost.has(before) || !gained.delete(after)) return
    lost.delete(before)
    pairs.set(before, after)
  }

  for (const toKey of KEYS) {
    const candidates = grouped([...gained], toKey)
    candidates.delete('')
    for (const test of lost)
      pair(
        test,
        candidates.get(toKey(test))?.find((other) => gained.has(other) && isStillFound(test, other)),
      )
  }

  const gone = new Set(files.flatMap(({ path, after }) => (after === null ? path : [])))
  const scored: { before: Located; after: Located; score: number }[] = []
  for (const before of [...lost].slice(0, MAX_COMPARED_TESTS))
    for (const after of gained) {
      const isNear = before.path === after.path || gone.has(before.path) || before.title === after.title
      if (isNear && scored.length < MAX_COMPARED_PAIRS && isStillFound(before, after))
        scored.push({ before, after, score: measureSimilarity(before, after) })
    }
  for (const { before, after, score } of scored.sort((one, other) => other.score - one.score))
    if (score > 0) pair(before, after)
  return pairs
}

/** What the tests of a file share: imports, set-up and helpers. */
function readSharedCode(file: TestFile, side: 'before' | 'after'): string {
  const text = file[side] ?? ''
  if (!file.language) return text
  const { code } = readSource(text, file.language)
  const { start, end } = file.isInline ? findInlineTests(text, file.language) : { start: 0, end: text.length }
  const tests = side === 'before' ? file.oldTests : file.newTests
  const starts = [start, ...tests.map((test) => test.end)]
  return normalise(starts.map((from, at) => code.slice(from, tests[at]?.start ?? end)).join(' '))
}

/** One row for each kind of change in a file. */
export function listTestChanges(files: readonly TestFile[], fates: readonly Fate[]): TestChange[] {
  const paired = new Set(fates.map(({ after }) => after))
  const titled: { path: string; change: TestChange['change']; title: string }[] = []
  for (const { before, after, weakening, isChanged } of fates) {
    if (!after || weakening === 'removed') titled.push({ ...before, change: 'removed' })
    else if (weakening === 'skipped') titled.push({ ...after, change: 'skipped' })
    else if (isChanged || before.title !== after.title) titled.push({ ...after, change: 'changed' })
    else if (before.path !== after.path) titled.push({ path: after.path, change: 'changed', title: '' })
  }
  for (const test of files.flatMap(({ newTests }) => newTests))
    if (!paired.has(test)) titled.push({ ...test, change: 'added' })

  const named = new Set(titled.map(({ path }) => path))
  for (const file of files) {
    const hasMoved = file.oldTests.length > 0 && file.newTests.length === 0
    if (named.has(file.path) || hasMoved) continue
    const isSame =
      file.before !== null &&
      file.after !== null &&
      readSharedCode(file, 'before') === readSharedCode(file, 'after')
    if (!isSame)
      titled.push({ path: file.path, change: file.before === null ? 'added' : 'changed', title: '' })
  }

  return TEST_CHANGE_ORDER.flatMap((change) => {
    const rows = titled.filter((row) => row.change === change)
    return [...grouped(rows, ({ path }) => path)].map(([path, tests]) => {
      const titles = new Set(tests.flatMap(({ title }) => title.slice(0, MAX_TITLE_CHARACTERS) || []))
      return { path, change, tests: [...titles].slice(0, MAX_TITLES) }
    })
  })
}

export function compareTests(files: TestFile[]): TestComparison {
  const pairs = pairTests(files)
  const fates = files
    .flatMap(({ oldTests }) => oldTests)
    .map((before): Fate => {
      const after = pairs.get(before)
      if (!after) return { before, weakening: 'removed', isChanged: true }
      const isChanged = before.code !== after.code && normalise(before.code) !== normalise(after.code)
      return { before, after, weakening: findWeakening(before, after), isChanged }
    })
  return { files, fates, changes: listTestChanges(files, fates) }
}
