// Follows the checks of one command line, from before its start to their runs.
import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { mayHoldCheck } from '#contract/checks'
import {
  type GuessedCheck,
  guessChecks,
  guessRun,
  mayChangeEnvironment,
  recogniseLine,
} from '#contract/checks-in-text'
import type { CheckRun } from '#contract/verdict'
import { bashParser } from '../../permissions/shell/grammar'
import { removeTemporaryFile } from '../../system/fs/atomic-write'
import { isInside, shownPath } from '../../system/fs/paths'
import { waitFor } from '../../system/waiting'
import type { CheckWatch, Job } from '../../workspace/jobs/job'
import type { Jobs } from '../../workspace/jobs/jobs'
import { readShellFile } from '../../workspace/jobs/shell-state'
import { listFiles, type Listing } from '../fingerprint'
import { type CheckPlan, type FoundCheck, planChecks } from './find'
import { judgeFreshness, type LineFiles } from './freshness'
import { ranNoTests } from './no-tests'
import { parseRecord, type ProbeRun, stampFile } from './record'

/** A command waits this long for a fingerprint. A slower one still fills the cache for the next. */
const LISTING_MS = 5000
/** These say why there is no result: `timeout`, or a program that cannot be started. */
const TELLING = [124, 126, 127]
/** Those, and the signals HUP, INT, KILL, PIPE and TERM. */
const NO_RESULT = [...TELLING, 129, 130, 137, 141, 143]
const PYTEST_NO_TESTS = 5
/** npm, pnpm, Yarn, make and Python exit as a failed check does when the project has no check of that name. */
const NO_SUCH_CHECK =
  /Missing script: "?([\w:-]+)|Command "([\w:-]+)" not found|No rule to make target [`']([\w-]+)'\.|: No module named (\w+)\r?$/gm

export interface Line {
  command: string
  root: string
  cwd: string
  jobs: Jobs
  /** The folder that a sandboxed command can write to. Absent outside the sandbox. */
  scratch: string | undefined
  signal: AbortSignal
}

async function listInTime(root: string, signal?: AbortSignal): Promise<Listing | undefined> {
  const listing = listFiles(root)
  return (await waitFor(listing, LISTING_MS, signal)) === 'done' ? listing : undefined
}

function isMissing({ command }: FoundCheck, output: string): boolean {
  const words = command.split(' ')
  return [...output.matchAll(NO_SUCH_CHECK)].some((match) => words.includes(match.slice(1).join('')))
}

function toOutcome(
  { status, endedBefore }: ProbeRun,
  { readers, logs }: FoundCheck,
  output: string,
): CheckRun['outcome'] {
  // Programs answer a closed pipe with any status, 0 included.
  if (status === null || NO_RESULT.includes(status) || readers.some((one) => endedBefore.has(one)))
    return 'unknown'
  if (status === 0) return 'passed'
  const isRedirectError = (line: string): boolean =>
    /^\S*sh: (.* )?line \d+: /.test(line) && logs.some((log) => line.includes(`: ${log}: `))
  return output.split('\n').some(isRedirectError) ? 'unknown' : 'failed'
}

function hasRunningJobs(jobs: Jobs): boolean {
  return jobs.list().some(({ status }) => status === 'running')
}

class Recording implements CheckWatch {
  readonly #hadJobs: boolean

  constructor(
    private readonly line: Line,
    private readonly file: string,
    private readonly plan: CheckPlan | null,
    private readonly guessed: readonly GuessedCheck[],
    private readonly before: Listing | undefined,
  ) {
    this.#hadJobs = hasRunningJobs(line.jobs)
  }

  get script(): string | undefined {
    return this.plan?.script
  }

  async read(job: Job): Promise<CheckRun[]> {
    const { root, jobs } = this.line
    const { plan, before } = this
    const record = plan && parseRecord(await readShellFile(this.file))
    const hasResult = record ? [...record.values()].flat().some(({ status }) => status !== null) : job.exit
    const files: LineFiles = {
      root,
      before,
      after: hasResult ? await listInTime(root) : undefined,
      logs: plan?.logs ?? [],
      isShared: this.#hadJobs || hasRunningJobs(jobs),
    }
    if (!record) return this.#guess(job, files)
    const runs = await Promise.all(plan.checks.map((check) => this.#readCheck(check, record, job, files)))
    return runs.flat()
  }

  async close(): Promise<void> {
    const stamps = this.plan?.checks.flatMap(({ probe }) =>
      probe === undefined ? [] : stampFile(this.file, probe),
    )
    await Promise.all((stamps ? [this.file, ...stamps] : []).map(removeTemporaryFile))
  }

  #guess({ exit, wasStopped, output }: Job, files: LineFiles): CheckRun[] {
    const isPreceded = mayChangeEnvironment(this.line.command)
    return this.guessed.map((check) => {
      const code = wasStopped ? null : (exit?.code ?? null)
      const run = guessRun(check, '', code !== null && NO_RESULT.includes(code) ? null : code)
      return {
        ...run,
        ...this.#locate(check.folder),
        ...judgeFreshness({ ...check, isPreceded, isFixing: false }, undefined, files),
        ...(run.kind === 'tests' && ranNoTests(output.latest) && { ranNoTests: true }),
      }
    })
  }

  /** A check in a loop gives one run for each folder, with its worst outcome there. */
  async #readCheck(
    check: FoundCheck,
    record: ReadonlyMap<number, ProbeRun[]>,
    { output }: Job,
    files: LineFiles,
  ): Promise<CheckRun[]> {
    const { kind, command, key, probe } = check
    const base = { kind, command, isShared: false }
    if (probe === undefined)
      return [{ ...base, ...this.#locate(''), outcome: 'unknown', exitCode: null, stale: false }]
    const all = (record.get(probe) ?? []).map((run) => ({
      ...run,
      outcome: toOutcome(run, check, output.latest),
    }))
    const stamp = await lstat(stampFile(this.file, probe)).catch(() => null)
    const freshness = judgeFreshness(check, stamp?.ctimeMs, files)

    const toRun = async (folder: string): Promise<CheckRun> => {
      const find = (wanted: CheckRun['outcome']): (typeof all)[number] | undefined =>
        all.find((run) => run.folder === folder && run.outcome === wanted)
      const { outcome = 'unknown', status = null } = find('failed') ?? find('unknown') ?? find('passed') ?? {}
      const run = { ...base, ...this.#locate(folder), outcome }
      if (outcome === 'unknown')
        return { ...run, exitCode: TELLING.find((code) => code === status) ?? null, stale: false }
      if (outcome === 'failed' && isMissing(check, output.latest))
        return { ...run, outcome: 'unknown', exitCode: status, stale: false }
      const isEmpty =
        kind === 'tests' &&
        ((status === PYTEST_NO_TESTS && key.startsWith('pytest')) ||
          ranNoTests(`${output.latest}\n${await this.#readLog(check, folder)}`))
      const isFlaky = find('failed') && find('passed') && !check.varies && !check.isFollowed
      return {
        ...run,
        exitCode: status,
        ...freshness,
        ...(isEmpty && { ranNoTests: true }),
        ...(isFlaky && { isFlaky }),
      }
    }
    return Promise.all([...new Set(all.map(({ folder }) => folder))].map(toRun))
  }

  async #readLog({ logs: [log] }: FoundCheck, folder: string): Promise<string> {
    if (log === undefined) return ''
    const { root, cwd, scratch } = this.line
    const named = scratch ? log.replace(/^(\/tmp|\$TMPDIR)(?=\/)/, () => scratch) : log
    const file = path.resolve(cwd, folder, named)
    return isInside(root, file) || isInside(scratch ?? root, file) ? readShellFile(file) : ''
  }

  #locate(folder: string): Pick<CheckRun, 'cwd' | 'isOutside'> {
    const { root, cwd } = this.line
    const absolute = path.resolve(cwd, folder)
    if (absolute === root) return { cwd: '' }
    return { cwd: shownPath(root, absolute), ...(!isInside(root, absolute) && { isOutside: true }) }
  }
}

/** Call this just before the line starts. `undefined` for a line without a check, which costs nothing more. */
export async function watchChecks(line: Line): Promise<CheckWatch | undefined> {
  const { command, root, jobs, scratch, signal } = line
  const configured = jobs.projectChecks.map((check) => recogniseLine(check).key)
  if (!mayHoldCheck(command) && !configured.some((key) => command.includes(key.split(' ')[0] ?? key)))
    return undefined

  const file = await jobs.nameRecordFile(scratch)
  const parser = (await jobs.usesBash()) ? await bashParser() : null
  const functions = [...jobs.shell.carried.functions.keys()]
  const hasOldBash = process.platform === 'darwin'
  const plan = parser && planChecks(parser, command, { file, configured, functions, hasOldBash })
  const guessed = guessChecks(command, configured)
  // Without a watch, the summary would guess from the text.
  if ((plan?.checks.length ?? 0) + guessed.length === 0) return undefined
  return new Recording(line, file, plan, guessed, await listInTime(root, signal))
}
