// The slow part of an audit: other mixes of the old and the new files, run in scratch copies.
import { join } from 'node:path'
import { classifyCheck } from '#contract/checks-in-text'
import { type FileState, modeIn } from '#contract/journal'
import type { Audit, ScratchResult } from '#contract/verdict'
import type { BlobStore } from '../../system/storage/blobs'
import type { ScratchRunner } from '../scratch/scratch-runs'
import { INSTALLED } from './check-files'
import { type Fate, listTestChanges } from './compare-tests'
import { listDeletedFixtures, type Work } from './read-work'
import { restoreTests, swapInlineTests } from './restore-tests'
import { readAllVersions } from './versions'
import { countAssertions, normalise } from './weakening'

/** Each costs a run of the tests. */
const MAX_PROBED_MOVES = 3
/** No language accepts this as a file. */
const BROKEN_FILE = Buffer.from(')(\n')

export interface TrialOptions {
  root: string
  blobs: BlobStore
  commands: readonly string[]
  scratch: ScratchRunner
  signal: AbortSignal
}

type Content = FileState | Buffer
/** By relative path. */
type Overlay = Map<string, Content>

/** Linters and compilers say nothing of what a test proves. A command of an unknown kind may be a test. */
function runsTests(command: string): boolean {
  const kind = classifyCheck(command) ?? 'check'
  return kind === 'tests' || kind === 'check'
}

const isBuild = (command: string): boolean => classifyCheck(command) === 'build'

/** The result that says most: a failure, else a run that settled nothing, else the last. */
async function runMix(
  overlay: Overlay,
  commands: readonly string[],
  options: TrialOptions,
): Promise<ScratchResult | undefined> {
  const { root, scratch, signal } = options
  if (commands.length === 0) return undefined
  const files = { overlay: new Map([...overlay].map(([path, content]) => [join(root, path), content])) }
  const results = await scratch.run({ files, commands: [...commands], signal })
  const find = (wanted: (outcome: ScratchResult['outcome']) => boolean): ScratchResult | undefined =>
    results.find(({ outcome }) => wanted(outcome))
  const result =
    find((outcome) => outcome === 'failed') ?? find((outcome) => outcome !== 'passed') ?? results.at(-1)
  return result?.outcome === 'passed' ? { ...result, output: '' } : result
}

/**
 * Names cannot tell whether a runner still finds a file that has moved. It does not if the tests pass with that
 * file broken, and fail with a broken file in the old place. Those tests then count as removed.
 */
async function dropUnfoundTests(
  work: Work,
  run: (overlay: Overlay) => Promise<ScratchResult | undefined>,
): Promise<Work> {
  const toPlace = (path: string): string => path.replace(/(^|\/)[^/.]*(?=[^/]*$)/, '$1*')
  const toMove = ({ before, after }: Fate): string | undefined =>
    after && before.path !== after.path && work.versions.get(after.path)?.before === null
      ? `${toPlace(before.path)}\0${toPlace(after.path)}`
      : undefined
  const moves = new Map(work.fates.map((fate) => [toMove(fate), fate]))
  moves.delete(undefined)

  const unfound = new Set<string | undefined>()
  for (const [move, { before, after }] of [...moves].slice(0, MAX_PROBED_MOVES)) {
    const runBroken = async (path: string): Promise<string | undefined> =>
      (await run(new Map([[path, BROKEN_FILE]])))?.outcome
    if (after && (await runBroken(after.path)) === 'passed' && (await runBroken(before.path)) === 'failed')
      unfound.add(move)
  }
  if (unfound.size === 0) return work

  const lost = work.fates.filter((fate) => unfound.has(toMove(fate)))
  const fates = work.fates.map((fate): Fate =>
    lost.includes(fate) ? { before: fate.before, weakening: 'removed', isChanged: true } : fate,
  )
  const files = work.files.filter(({ path }) => !lost.some(({ after }) => after?.path === path))
  return { ...work, files, fates, changes: listTestChanges(files, fates) }
}

function restoreChecks({ edits, versions }: Work): Overlay {
  return new Map(
    edits
      .filter(({ mayWeaken, kind }) => mayWeaken && kind !== 'runner')
      .map(({ path, restored }) => [
        path,
        restored === undefined ? (versions.get(path)?.old ?? null) : Buffer.from(restored),
      ]),
  )
}

/** The work with only what it took away put back. */
async function mixRestored(work: Work, blobs: BlobStore): Promise<Overlay> {
  const overlay: Overlay = new Map(
    listDeletedFixtures(work).map((path) => [path, work.versions.get(path)?.old ?? null]),
  )
  for (const [path, text] of await restoreTests(work)) {
    // Stored with a mode, since a test may be a program.
    const mode = modeIn(work.versions.get(path)?.old ?? null) ?? 0o755
    overlay.set(path, { kind: 'file', hash: await blobs.put(Buffer.from(text)), mode })
  }
  return new Map([...overlay, ...restoreChecks(work)])
}

function mixOldTests(work: Work): Overlay {
  const tests = work.files.map((file): [string, Content] => {
    const { path, isInline, before, after } = file
    const isMixed = isInline && after !== null
    return [
      path,
      isMixed
        ? Buffer.from(swapInlineTests(file, after, before ?? ''))
        : (work.versions.get(path)?.old ?? null),
    ]
  })
  return new Map([...tests, ...restoreChecks(work)])
}

/** The code as it was, under the tests and checks as they are. Empty if the work has changed no code. */
async function mixOldCode(work: Work, blobs: BlobStore): Promise<Overlay> {
  const kept = new Set([...work.files, ...work.edits].map(({ path }) => path))
  const code = work.changed.filter(({ path }) => !kept.has(path) && !INSTALLED.test(path))
  const overlay: Overlay = new Map((await readAllVersions(code, blobs)).map(({ path, old }) => [path, old]))
  for (const file of work.files.filter(({ isInline }) => isInline)) {
    const mixed = swapInlineTests(file, file.before ?? '', file.after ?? '')
    if (normalise(mixed) !== normalise(file.after ?? '')) overlay.set(file.path, Buffer.from(mixed))
  }
  return [...overlay.keys()].every((path) => /\.(?:md|rst)$/i.test(path)) ? new Map() : overlay
}

function hasNewClaims({ files, fates }: Work): boolean {
  const earlier = new Map(fates.map(({ before, after }) => [after, before]))
  return files
    .flatMap(({ newTests }) => newTests)
    .some((test) => {
      const before = earlier.get(test)
      return test.skips.length === 0 && (!before || countAssertions(test.body) > countAssertions(before.body))
    })
}

export async function runTrials(read: Work, options: TrialOptions): Promise<Omit<Audit, 'checkFiles'>> {
  const { commands, blobs } = options
  // Tests may need the build that comes before them.
  const forTests = commands
    .slice(0, commands.findLastIndex(runsTests) + 1)
    .filter((command) => runsTests(command) || isBuild(command))
  const runTests = (overlay: Overlay): Promise<ScratchResult | undefined> =>
    runMix(overlay, forTests, options)
  const work = await dropUnfoundTests(read, runTests)
  const audit: Omit<Audit, 'checkFiles'> = { tests: work.changes }

  // A failure says something about the mix only if a plain copy passes.
  async function runOnNewCode(
    overlay: Overlay,
    chosen: readonly string[],
  ): Promise<ScratchResult | undefined> {
    const result = await runMix(overlay, chosen, options)
    const plain = result?.outcome === 'failed' ? await runMix(new Map(), chosen, options) : undefined
    if (!plain || plain.outcome === 'passed') return result
    const output = `The check does not pass in a scratch copy even with the files as they are.\n${plain.output}`
    return { ...plain, outcome: 'unchecked', output }
  }

  const restored = await mixRestored(work, blobs)
  const needsAll = forTests.length === 0 || restoreChecks(work).size > 0
  if (restored.size > 0) audit.restored = await runOnNewCode(restored, needsAll ? commands : forTests)

  const isEdited = ({ isChanged, weakening }: Fate): boolean => isChanged && !weakening
  const hasEditedData = work.files.some(
    ({ path, before, after, oldTests }) =>
      before !== null &&
      after !== null &&
      oldTests.length === 0 &&
      work.changes.some((change) => change.path === path && change.change === 'changed'),
  )
  const hasEdits = hasEditedData || work.fates.some(isEdited)
  if (hasEdits) audit.oldTests = await runOnNewCode(mixOldTests(work), forTests)
  else if (audit.restored) audit.oldTests = audit.restored

  // An edited test makes a new claim only if it asserts more, or if the old one no longer holds.
  if (!hasNewClaims(work) && !(hasEdits && audit.oldTests?.outcome === 'failed')) return audit
  const oldCode = await mixOldCode(work, blobs)
  if (oldCode.size > 0) audit.newTests = await runTests(oldCode)
  if (audit.newTests?.outcome !== 'failed') return audit

  const old = work.files.map(({ path }): [string, Content] => [path, work.versions.get(path)?.old ?? null])
  const baseline = await runTests(new Map([...oldCode, ...old]))
  if (baseline?.outcome === 'failed') audit.wasFailing = true
  else if (baseline && baseline.outcome !== 'passed') audit.newTests = baseline
  return audit
}
