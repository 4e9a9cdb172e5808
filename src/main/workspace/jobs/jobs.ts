import { randomBytes, randomUUID } from 'node:crypto'
import { mkdtemp, realpath, rmdir, stat } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import type { JobSummary } from '#contract/events'
import { errorMessage } from '#contract/errors'
import type { Environment } from '../../system/shell/environment'
import { unlessMissing } from '../../system/errors'
import { makePrivateFolder } from '../../system/fs/private-files'
import { logged } from '../../system/log'
import type { Launch } from '../../system/process/process-tree'
import type { Processes } from '../../system/process/processes'
import type { Secrets } from '../../system/secrets/secrets'
import { isBash, type Shell } from '../../system/shell/shell'
import { mayCall } from '../../system/shell/shell-dump'
import { replaceCommand, shellInvocation } from '../../system/shell/shell-invocation'
import type { GitCopies } from '../../journal/git-copies/git-copies'
import { keepVariables } from '../../system/shell/variables'
import { type CheckWatch, Job } from './job'
import { JobOutput, OutputFile } from './job-output'
import type { Confinement } from '../../sandbox/confinement'
import type { Sandbox } from '../../sandbox/sandbox'
import type { SessionSandbox, Started } from '../../sandbox/session-sandbox'
import { type Report, ShellState, type StateUse } from './shell-state'

export const MAX_FINISHED_JOBS = 20

export interface JobsOptions {
  root: string
  /** Where long output is saved. Made when first needed. */
  outputFolder: string
  processes: Processes
  environment: () => Promise<Environment>
  shell: () => Promise<Shell>
  secrets: Secrets
  sandbox?: Sandbox
  gitCopies?: GitCopies
  /** `files.encoding`. */
  encoding?: () => string | undefined
  /** The setting `checks`. */
  checks?: () => readonly string[]
  /** `list` has changed. */
  onChange(): void
}

interface StartOptions {
  /** If absent, the command runs outside the sandbox. */
  confinement?: Confinement
  /** The settings' `env`. */
  variables?: Record<string, string>
  /** If absent, the command neither gets the shell's state nor changes it. */
  state?: StateUse
  takesInput?: boolean
  /** Its script needs `state`. */
  checks?: CheckWatch
  /** The added folders. */
  folders?: readonly string[]
}

interface StartedJob {
  job: Job
  /** The temporary folder that the job runs in because the project's is gone, or `null`. */
  fallbackFolder: string | null
  /** Settles after the shell has exited. */
  report: Promise<Report | null>
}

/** The commands of one session, in the foreground and the background. */
export class Jobs {
  readonly shell: ShellState
  /** When the newest command's shell was started, which may be long after it was asked for. */
  latestStart = 0
  readonly #starting = new Set<Promise<unknown>>()
  readonly #running = new Set<Job>()
  readonly #background = new Map<string, Job>()
  readonly #unreported = new Set<Job>()
  readonly #fallbackFolders: string[] = []
  #sandbox: Promise<SessionSandbox> | undefined
  #closed = false

  constructor(private readonly options: JobsOptions) {
    this.shell = new ShellState(options.root, options.secrets)
  }

  /** The background jobs that run, or whose end the model has not been told about. */
  get unreported(): Job[] {
    return [...this.#unreported]
  }

  /** The user's own environment, without the settings' `env`. */
  environment(): Promise<Environment> {
    return this.options.environment()
  }

  get projectChecks(): readonly string[] {
    return this.options.checks?.() ?? []
  }

  async usesBash(): Promise<boolean> {
    return isBash((await this.options.shell()).kind)
  }

  /** A new file for a shell to write. Outside the sandbox, it lies where no sandboxed job can put a link in its place. */
  async nameRecordFile(scratch: string | undefined): Promise<string> {
    const { outputFolder } = this.options
    if (!scratch) await makePrivateFolder(outputFolder).catch(logged('make the folder for output'))
    const file = path.join(scratch ?? outputFolder, `.coppice-status-${randomUUID()}`)
    return file.replaceAll(path.sep, '/')
  }

  /** Whether a line may call one of the user's shell functions. */
  async callsUserFunction(command: string): Promise<boolean> {
    const users = await (await this.options.shell()).userFunctions?.()
    return users !== undefined && mayCall(command, users.functions)
  }

  /** Background jobs, oldest first. */
  list(): JobSummary[] {
    return [...this.#background.values()].map((job) => job.summary)
  }

  async ports(): Promise<number[]> {
    return (await Promise.all([...this.#running].map((job) => job.ports()))).flat()
  }

  latestOutput(id: string): string {
    return this.#background.get(id)?.output.latest ?? ''
  }

  findChecks(id: string): Job['checks'] {
    return this.#background.get(id)?.checks
  }

  async stop(id: string): Promise<void> {
    await this.#background.get(id)?.stop()
  }

  /** The background jobs whose end the model has not been told about. Each is given once. */
  takeFinished(): (JobSummary & Pick<Job, 'checks'>)[] {
    const finished = [...this.#unreported].filter((job) => job.status !== 'running')
    for (const job of finished) this.#unreported.delete(job)
    return finished.map(({ summary, checks }) => ({ ...summary, checks }))
  }

  async close(): Promise<void> {
    this.#closed = true
    await Promise.allSettled(this.#starting)
    await Promise.all([...this.#running].map((job) => job.stop()))
    await (await this.#sandbox)?.close()
    // A folder that is not empty holds work that the user may want.
    await Promise.allSettled(this.#fallbackFolders.map((folder) => rmdir(folder)))
  }

  /** Throws, in words for the model, what `start` would. `cwd` is a real path. */
  async check(command: string, cwd: string): Promise<void> {
    shellInvocation(await this.options.shell(), command)
    await this.#canEnter(cwd)
  }

  async start(command: string, cwd: string, options: StartOptions = {}): Promise<StartedJob> {
    if (this.#closed) throw new Error('Nothing was run: the session is closed.')
    const starting = this.#start(command, cwd, options)
    this.#starting.add(starting)
    try {
      return await starting
    } finally {
      this.#starting.delete(starting)
    }
  }

  /** Lists the job, and lets it outlive the call that started it. */
  moveToBackground(job: Job): void {
    this.#background.set(job.id, job)
    this.#unreported.add(job)
    this.options.onChange()
    void job.finished.then(() => {
      const finished = [...this.#background.values()].filter(
        (other) => other !== job && other.status !== 'running',
      )
      for (const { id } of finished.slice(0, 1 - MAX_FINISHED_JOBS)) this.#background.delete(id)
      this.options.onChange()
    })
  }

  /** Throws, in words for the model, where there is no such background job. */
  get(id: string): Job {
    const job = this.#background.get(id)
    if (job) return job
    const ids = [...this.#background.keys()].join(', ')
    const others = ids
      ? `The jobs are: ${ids}.`
      : 'There are none now. Jobs end when their session is closed.'
    throw new Error(`There is no background job with that id. ${others}`)
  }

  /** The model is being told how this job ended, so `takeFinished` leaves it out. */
  markReported(job: Job): void {
    this.#unreported.delete(job)
  }

  async #start(command: string, folder: string, options: StartOptions): Promise<StartedJob> {
    const { root, outputFolder, secrets } = this.options
    const [shell, inherited] = await Promise.all([this.options.shell(), this.options.environment()])
    const { state, takesInput, checks } = options
    const all = { ...inherited, ...options.variables }
    const original = keepVariables(all, (name, value) => !state?.withholds?.(name, value))
    const prepared =
      state && isBash(shell.kind) ? await this.shell.prepare(shell, command, original, state) : null
    // The sandbox plans by the command as it was typed, so the line that replaces it travels in the setup.
    const replacement = checks?.script ? `\n${replaceCommand(shell, checks.script)}` : ''
    const { file, args, variables } = shellInvocation(
      shell,
      command,
      prepared ? prepared.script + replacement : '',
    )
    const fallbackFolder = (await this.#canEnter(folder)) ? null : await this.#makeFallbackFolder()
    const cwd = fallbackFolder ?? folder

    const environment = { ...(prepared?.environment ?? original), ...variables }
    const launch: Launch = { file, args, cwd, environment, ...(takesInput && { pipes: 'input' }) }
    const { confinement } = options
    // A line that gets no network is one whose every write is known.
    const history =
      confinement?.network === 'offline'
        ? undefined
        : await this.options.gitCopies?.guard([root, ...(options.folders ?? [])], command)
    const starting = confinement
      ? this.#openSandbox().then((sandbox) => sandbox.start(launch, fallbackFolder ?? root, confinement))
      : this.#startOutside(launch)
    const { tree, commandSandbox } = await starting.catch(async (error: unknown) => {
      await history?.release()
      throw error
    })
    const id = randomBytes(4).toString('hex')
    const saved = new OutputFile(outputFolder, id)
    const encoding = this.options.encoding?.() ?? shell.codePage
    const output = new JobOutput({ pipes: tree.outputs, file: saved, secrets, encoding })
    const origin = { command, cwd, leftSandbox: state?.leavesSandbox ?? false, history, checks }
    const job = new Job(id, origin, tree, output, commandSandbox)
    this.latestStart = Date.now()
    this.#running.add(job)
    void job.finished.then(() => this.#running.delete(job))
    const report = tree.exited.then(() => prepared?.takeReport() ?? null)
    return { job, fallbackFolder, report }
  }

  #openSandbox(): Promise<SessionSandbox> {
    const { sandbox, outputFolder } = this.options
    if (!sandbox) throw new Error('Nothing was run: this session has no sandbox.')
    return (this.#sandbox ??= sandbox.forSession(outputFolder))
  }

  async #startOutside(launch: Launch): Promise<Started> {
    const sandbox = this.options.sandbox && (await this.#openSandbox())
    const environment = (await sandbox?.beforeOutsideCommand(launch.environment)) ?? launch.environment
    const tree = await this.options.processes.start({ ...launch, environment }).catch((error: unknown) => {
      const problem = `The shell could not be started in ${launch.cwd}: ${errorMessage(error)}`
      throw new Error(problem, { cause: error })
    })
    sandbox?.followOutsideCommand(tree.exited)
    return { tree }
  }

  /** False where the folder is the project's own and is gone. Any other unusable folder throws. */
  async #canEnter(folder: string): Promise<boolean> {
    const found = await unlessMissing(stat(folder))
    if (found?.isDirectory()) return true
    if (folder === this.options.root) return false
    const problem = found ? 'is a file, not a folder' : 'does not exist'
    throw new Error(
      `Nothing was run: cwd ${folder} ${problem}. A relative cwd starts at the project root, ${this.options.root}.`,
    )
  }

  /** Never the parent folder: a command such as `rm -rf *` would reach the user's other projects there. */
  async #makeFallbackFolder(): Promise<string> {
    const folder = await realpath(await mkdtemp(path.join(os.tmpdir(), 'coppice-fallback-')))
    this.#fallbackFolders.push(folder)
    return folder
  }
}
