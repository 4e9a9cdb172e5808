// The latest run of each check, whether it still holds for the files, and the status that follows.
import { needsAcceptance } from './audit'
import { recogniseLine } from './checks-in-text'
import type { EntryOf } from './entries'
import { type FileChange, type FileState, isSameState } from './journal'
import type { Audit, CheckRun, VerdictStatus } from './verdict'

const MAX_CHANGED_PATHS = 200
/** The exit code of `timeout`. */
const TIMED_OUT = 124
/** Tools write these files beside the sources. They are no change to the project. */
export const CACHE_FILES = ['.pyc', '.tsbuildinfo', '.eslintcache', '.coverage', '.DS_Store']
/** Variables that are known not to weaken a check. */
const DISPLAY_VARIABLE = /^(CI|NO_COLOR|FORCE_COLOR|TERM|DEBUG|PYTHONUNBUFFERED|RUST_BACKTRACE)=/

export interface TrackedRun {
  run: CheckRun
  key: string
  /** The state at the time of the run, for each path that differs now. `null` where the changes are not known. */
  earlier: Record<string, FileState> | null
  /** The paths that were changed on purpose since the run, and not as the output of a check or a job. */
  edited: readonly string[]
  /** Something has happened since the run that could explain another outcome on the same files. */
  isDisturbed: boolean
}

function ranOn(run: CheckRun, files: string): boolean {
  return run.files === files || run.filesBefore === files
}

function withEarlier(tracked: TrackedRun, earlier: TrackedRun['earlier']): TrackedRun {
  const stale = earlier === null || Object.keys(earlier).length > 0
  return { ...tracked, earlier, run: stale === tracked.run.stale ? tracked.run : { ...tracked.run, stale } }
}

/** A run is fresh again once each file is as it was. */
export function afterChanges(
  tracked: TrackedRun,
  changes: readonly FileChange[],
  { by, isEdit }: { by: EntryOf<'changes'>['by']; isEdit: boolean },
): TrackedRun {
  if (!tracked.earlier || changes.length > MAX_CHANGED_PATHS) return outdated(tracked)
  const earlier = new Map(Object.entries(tracked.earlier))
  for (const { path, before, after } of changes) {
    const isOwnOutput = (by === 'job' || after === null) && tracked.run.outputs?.includes(path)
    if (isOwnOutput || CACHE_FILES.some((ending) => path.endsWith(ending))) continue
    const known = earlier.get(path)
    const state = known === undefined ? before : known
    if (isSameState(state, after)) earlier.delete(path)
    else earlier.set(path, state)
  }
  const paths = [...tracked.edited, ...(isEdit ? changes.map(({ path }) => path) : [])]
  const edited = [...new Set(paths)].filter((path) => earlier.has(path))
  return withEarlier(
    { ...tracked, edited },
    earlier.size > MAX_CHANGED_PATHS ? null : Object.fromEntries(earlier),
  )
}

export function outdated(tracked: TrackedRun): TrackedRun {
  return withEarlier(tracked, null)
}

/** A fingerprint also shows the user's own edits, so it counts for more than the journal. But it leaves out ignored files, so it clears no edit. */
export function onFiles(tracked: TrackedRun, files: string): TrackedRun {
  if (!tracked.run.files) return tracked
  const edits = Object.entries(tracked.earlier ?? {}).filter(([path]) => tracked.edited.includes(path))
  return withEarlier(tracked, ranOn(tracked.run, files) ? Object.fromEntries(edits) : null)
}

/** What a newer run shows about the files of an older one. */
function besideRun(tracked: TrackedRun, { files, filesBefore }: CheckRun): TrackedRun {
  if (!files) return tracked
  const addedOnlyOutput = filesBefore !== undefined && ranOn(tracked.run, filesBefore)
  const run = { ...tracked.run, files, filesBefore: tracked.run.filesBefore ?? filesBefore }
  return onFiles(addedOnlyOutput ? { ...tracked, run } : tracked, files)
}

function isConclusive({ outcome, ranNoTests }: CheckRun): boolean {
  return outcome !== 'unknown' && !ranNoTests
}

function isFlaky({ run: earlier, isDisturbed }: TrackedRun, run: CheckRun): boolean {
  if (isDisturbed || earlier.runBy || !run.files || earlier.files !== run.files) return false
  if (earlier.isFlaky) return true
  const isSame = !run.runBy && earlier.command === run.command
  return isSame && isConclusive(earlier) && isConclusive(run) && earlier.outcome !== run.outcome
}

export function withRun(all: readonly TrackedRun[], logged: CheckRun): TrackedRun[] {
  // Files changed during such a run, so no fingerprint can make it fresh again.
  const run = logged.stale ? { ...logged, files: undefined, filesBefore: undefined } : logged
  const { key } = recogniseLine(run.command)
  const others = all.map((tracked) => besideRun(tracked, run))
  const alike = others.filter((tracked) => tracked.key === key && tracked.run.cwd === run.cwd)
  // Two of the user's commands are two checks, however little they differ.
  const previous =
    alike.find((tracked) => tracked.run.command === run.command) ??
    alike.find((tracked) => !tracked.run.runBy || (!run.runBy && alike.length === 1))
  // A run that was cut short takes nothing from a result on the same files.
  const isKnown =
    previous &&
    (isProof(previous.run) || (!previous.run.stale && !previous.isDisturbed && isConclusive(previous.run)))
  if (isKnown && run.outcome === 'unknown' && run.exitCode === null && !run.runBy) return others
  const latest = previous && isFlaky(previous, run) ? { ...run, isFlaky: true } : run
  const added = { run: latest, key, earlier: run.stale ? null : {}, edited: [], isDisturbed: false }
  return [...others.filter((tracked) => tracked !== previous), added]
}

/** Whether a run may be shown in green. */
export function isProof({ outcome, stale, isFlaky, ranNoTests }: CheckRun): boolean {
  return outcome === 'passed' && !stale && !isFlaky && !ranNoTests
}

/** The runs that failed on the files as they are. */
export function listFailures(checks: readonly CheckRun[]): CheckRun[] {
  return checks.filter(({ outcome, stale, isOutside }) => outcome === 'failed' && !stale && !isOutside)
}

/** A check is flaky on the files as they are, and no other has failed. */
export function isOnlyFlaky(checks: readonly CheckRun[]): boolean {
  return checks.some((run) => run.isFlaky && !run.stale) && listFailures(checks).every((run) => run.isFlaky)
}

/** The latest run of one of the project's checks. A run with other variables, or in another folder, is not one. */
export function findRunOf(command: string, checks: readonly CheckRun[]): CheckRun | undefined {
  const { key } = recogniseLine(command)
  const listVariables = (line: string): string =>
    (line.match(/(?<!\S)\w+=\S*/g) ?? []).filter((one) => !DISPLAY_VARIABLE.test(one)).join(' ')
  const alike = checks.filter(
    (run) =>
      (run.cwd === '' || run.runBy !== undefined) &&
      recogniseLine(run.command).key === key &&
      listVariables(run.command) === listVariables(command),
  )
  return alike.findLast((run) => run.command === command) ?? alike.at(-1)
}

/** Whether a pass covers a run that was filtered or could not be started. */
function isCovered(run: CheckRun, all: readonly CheckRun[]): boolean {
  const { key, isFiltered } = recogniseLine(run.command)
  const wasNotStarted = run.outcome === 'unknown' && run.exitCode !== null && run.exitCode !== TIMED_OUT
  // A linter that the project does not have takes nothing from a pass of its tests.
  if (wasNotStarted && run.kind !== 'tests')
    return all.some((other) => isProof(other) && ['tests', run.kind].includes(other.kind))
  return all.slice(all.indexOf(run) + 1).some((other) => {
    if (!isProof(other) || other.kind !== run.kind) return false
    const wider = recogniseLine(other.command)
    if (wasNotStarted || run.ranNoTests) return true
    if (wider.isFiltered || (other.cwd !== run.cwd && other.cwd !== '')) return false
    return isFiltered || (other.cwd === run.cwd && key.startsWith(`${wider.key} `))
  })
}

export interface Standard {
  /** The commands that have to pass. Without any, every check that was run has to. */
  required: readonly string[]
  audit?: Audit
  /** The user has accepted checks that ran no tests. */
  acceptsNoTests?: boolean
}

export function findStatus(
  all: readonly CheckRun[],
  { required, audit, acceptsNoTests }: Standard,
): VerdictStatus {
  const checks = all
    .filter(({ isOutside }) => !isOutside)
    .map((run) => (acceptsNoTests && run.outcome === 'passed' ? { ...run, ranNoTests: false } : run))
  const isRequired = (run: CheckRun): boolean =>
    required.some((command) => findRunOf(command, checks) === run)
  const counted = checks.filter(
    (run) => (isConclusive(run) && !run.stale) || isRequired(run) || !isCovered(run, checks),
  )
  if (counted.some(({ outcome, stale }) => outcome === 'failed' && !stale)) return 'failed'
  const needed = required.length > 0 ? required.map((command) => findRunOf(command, checks)) : counted
  const isProved = needed.length > 0 && needed.every((run) => run && isProof(run))
  return isProved && !needsAcceptance(audit) ? 'passed' : 'unchecked'
}
