import path from 'node:path'
import { LRUCache } from 'lru-cache'
import { errorMessage } from '#contract/errors'
import type { ScratchResult } from '#contract/verdict'
import { repositoryTop } from '../../git/repository'
import { isTooWide } from '../../journal/folder-kinds'
import { credentialPaths } from '../../sandbox/plan/hidden-paths'
import type { Sandbox } from '../../sandbox/sandbox'
import { errorCode } from '../../system/errors'
import { isInside } from '../../system/fs/paths'
import { logError } from '../../system/log'
import type { BlobStore } from '../../system/storage/blobs'
import type { StoragePaths } from '../../system/storage/paths'
import type { Carried } from '../../workspace/jobs/shell-state'
import { readTimeLimit } from '../time-limit'
import { buildEnvironment, type CommandClearance, type CommandEnd, runCommand } from './command'
import { Copier, type CopyRequest, type ScratchFiles } from './copy'
import type { Filled } from './copy-thread'
import { findUnmetFile, hasPackagesAbove, INSTALLS } from './dependencies'
import { findServersIn } from './servers'
import { Slots } from './slots'
import { countMissing, Trial, type TrialOptions, unchecked } from './trial'

const MAX_CACHED = 300
const READ_ONLY = /EROFS|read-only file system|EBUSY|resource busy|EXDEV/i

/** For the whole process, since they share the machine. Work in the background always leaves one slot free. */
const slots = new Slots(2)
const backgroundSlots = new Slots(1)

export interface ScratchRequest {
  files: ScratchFiles
  /** They run in this order, in one copy, so a build can come before the tests. */
  commands: readonly string[]
  /** An absolute path in the project. The project's root by default. */
  cwd?: string
  signal: AbortSignal
  /** For each run of a command. */
  timeLimitMs?: number
  /** Without it, the commands run as ones that the user has approved. Deny rules still hold. */
  clearance?: CommandClearance
  /** What the agent's earlier commands have left in its shell. */
  carried?: Carried
  /** Nobody is waiting for the result. */
  isBackground?: boolean
  /** Runs the commands even if the result is known. */
  isFresh?: boolean
  onStart?: (command: string) => void
  onOutput?: (command: string, latest: string) => void
}

export interface ScratchRunner {
  /** One result for each command. Never rejects: where there is no result, it is `unchecked`, with the cause. */
  run(request: ScratchRequest): Promise<ScratchResult[]>
}

interface ScratchRunsOptions {
  root: string
  /** The top of the repository's own checkout, which differs in a worktree. */
  mainCheckout: string
  services: TrialOptions['services'] & { storage: StoragePaths; blobs: BlobStore; sandbox: Sandbox }
  /** How an approved command runs. Throws, with the reason, if the rules deny the command. */
  clear(command: string, cwd: string): Promise<CommandClearance>
  /** The ports of the project's jobs and terminals. */
  ports(): Promise<number[]>
}

/** A request whose commands may run. */
interface Plan extends ScratchRequest {
  cwd: string
  timeLimitMs: number
  cleared: { command: string; clearance: CommandClearance }[]
  copying: CopyRequest
}

interface Tried extends Filled {
  results: ScratchResult[]
}

/** Runs commands in sandboxed scratch copies of one project, and remembers the results by content. */
export class ScratchRuns implements ScratchRunner {
  readonly #results = new LRUCache<string, ScratchResult[]>({ max: MAX_CACHED })
  readonly #closing = new AbortController()
  readonly #running = new Set<Promise<unknown>>()

  constructor(private readonly options: ScratchRunsOptions) {}

  async run(request: ScratchRequest): Promise<ScratchResult[]> {
    if (request.commands.length === 0) return []
    const signal = AbortSignal.any([request.signal, this.#closing.signal])
    const work = (): Promise<ScratchResult[]> =>
      slots.hold(signal, async () => this.#run(await this.#plan({ ...request, signal })))
    try {
      return await this.#follow(request.isBackground ? backgroundSlots.hold(signal, work) : work())
    } catch (error) {
      if (!signal.aborted) logError('run a check in a scratch copy', error)
      const problem = errorCode(error) === 'ENOSPC' ? 'the disk is full' : errorMessage(error)
      const cause = signal.aborted ? 'it was stopped' : this.options.services.secrets.conceal(problem)
      return request.commands.map((command) => unchecked(command, cause))
    }
  }

  /** Runs an approved command in the project itself, with no copy. Throws where the command cannot be started. */
  runInPlace(
    command: string,
    request: Pick<Plan, 'signal' | 'timeLimitMs' | 'onOutput'>,
  ): Promise<CommandEnd> {
    const { root, services } = this.options
    const run = async (parent: string): Promise<CommandEnd> => {
      const clearance = await this.options.clear(command, root)
      return runCommand(
        { ...services, root },
        {
          command,
          cwd: root,
          parent,
          clearance,
          confinement: clearance.sandbox?.confinement,
          variables: await buildEnvironment(services, clearance, command),
          timeLimitMs: request.timeLimitMs,
          signal: AbortSignal.any([request.signal, this.#closing.signal]),
          onOutput: (latest) => request.onOutput?.(command, latest),
        },
      )
    }
    return this.#follow(services.sandbox.withTemporaryFolder(run))
  }

  /** Stops the runs, and waits until their copies are gone. */
  async close(): Promise<void> {
    this.#closing.abort()
    await Promise.allSettled(this.#running)
  }

  #follow<Value>(work: Promise<Value>): Promise<Value> {
    this.#running.add(work)
    return work.finally(() => this.#running.delete(work))
  }

  async #plan(request: ScratchRequest): Promise<Plan> {
    const { root, services } = this.options
    const { storage, blobs } = services
    const { cwd = root, files, signal } = request
    const homes = [storage.userHome]
    if (isTooWide(root, homes)) throw new Error('the project is a home folder or a whole disk')
    const checkout = (await repositoryTop(root)) ?? root
    const top = isTooWide(checkout, homes) && !files.tree ? root : checkout
    if (!isInside(top, cwd)) throw new Error(`${cwd} is outside the project`)

    const cleared: Plan['cleared'] = []
    for (const command of request.commands)
      cleared.push({ command, clearance: request.clearance ?? (await this.options.clear(command, cwd)) })
    const confinements = cleared.map(({ clearance }) => clearance.sandbox?.confinement)
    const confinement = confinements.find((one) => one !== undefined)
    const isInPlace = process.platform === 'linux' && !confinements.includes(undefined)
    const environment = await services.environment()
    const credentials = credentialPaths(storage, environment)
      .filter((target) => !isInside(target, root) && isInside(top, target))
      .map((base) => ({ base, pattern: '' }))
    const unreadable = {
      always: confinement?.neverRead ?? [],
      denied: confinement ? [...confinement.denyRead, ...credentials] : [],
      allowed: confinement?.allowRead ?? [],
    }
    const canMount = isInPlace && !request.commands.some((command) => INSTALLS.test(command))
    const listing = { top, root, skipped: [storage.home], keepsOutput: false }
    return {
      ...request,
      cwd,
      timeLimitMs:
        request.timeLimitMs ?? readTimeLimit({ ...environment, ...cleared[0]?.clearance.variables }),
      cleared,
      copying: { ...listing, files, isInPlace, canMount, unreadable, blobs, signal },
    }
  }

  async #run(plan: Plan): Promise<ScratchResult[]> {
    return this.#withCopier(plan.copying, async (copier) => {
      const key = await this.#buildKey(plan, copier)
      const known = plan.isFresh ? undefined : this.#results.get(key)
      if (known) return known
      const { mounted, outputs } = await copier.survey
      let { results, isSteady } = await this.#tryCopy(plan, copier)
      let { copying } = plan

      // A command that writes into its dependencies gets copies of them.
      if (
        mounted.length > 0 &&
        results.some((one) => one.outcome === 'failed' && READ_ONLY.test(one.output))
      ) {
        copying = { ...copying, canMount: false }
        results = await this.#withCopier(copying, async (other) => {
          const again = await this.#tryCopy(plan, other)
          isSteady = again.isSteady && key === (await this.#buildKey(plan, other))
          return again.results
        })
      }
      if (results.some((result) => mayNeedOutput(result, outputs))) {
        const control = await this.#withCopier({ ...copying, keepsOutput: true }, (other) =>
          this.#tryCopy(plan, other, true),
        )
        results = results.map((result, index) => weighOutput(result, control.results[index], outputs))
      }
      if (isSteady && results.every(({ outcome }) => outcome !== 'unchecked')) this.#results.set(key, results)
      else this.#results.delete(key)
      return results
    })
  }

  async #withCopier<Value>(request: CopyRequest, work: (copier: Copier) => Promise<Value>): Promise<Value> {
    const copier = new Copier(request)
    return work(copier).finally(() => copier.close())
  }

  /** All that a result depends on, as far as Coppice can know. */
  async #buildKey({ cwd, cleared, copying, carried }: Plan, copier: Copier): Promise<string> {
    const commands = cleared.map(({ command, clearance: { variables, sandbox } }) => {
      const network = sandbox?.confinement?.network
      const settings = Object.entries(variables).filter(([name]) => !/^(TMPDIR|TMP|TEMP)$/.test(name))
      const hidesSecrets = sandbox?.confinement?.hidesSecretFile !== undefined
      return [command, settings, hidesSecrets, typeof network === 'object' ? 'filtered' : network]
    })
    const shell = carried ? [...carried.variables, ...carried.functions] : []
    const asksGit = cleared.some(({ command }) => /\bgit\b/.test(command))
    return JSON.stringify([await copier.identify(asksGit), cwd, commands, shell, copying.unreadable])
  }

  #tryCopy(plan: Plan, copier: Copier, isOnce = false): Promise<Tried> {
    const { root, mainCheckout, services } = this.options
    const { cwd, commands, carried, signal, onOutput, timeLimitMs } = plan
    const { top } = plan.copying
    const tryIn = async (parent: string): Promise<Tried> => {
      if (isInside(top, parent)) throw new Error("the system's temporary folder is inside the project")
      // The thread must have ended before its folder is removed.
      const copy = await copier.write(path.join(parent, 'work')).finally(() => copier.close())
      const installs = commands.some((command) => INSTALLS.test(command))
      const unmet = !installs && (await findUnmetFile(top, copy.folder, (await copier.survey).installations))
      if (unmet) {
        const cause = `${unmet} asks for other dependencies than those installed in ${root}`
        return { results: commands.map((command) => unchecked(command, cause)), isSteady: false }
      }
      const servers = (await Promise.all([this.options.ports(), findServersIn(top)])).flat()
      const places = {
        parent,
        copy,
        root,
        cwd,
        guarded: [mainCheckout],
        usesOuterPackages: await hasPackagesAbove(top),
      }
      const trial = new Trial({ ...places, services, servers, carried, timeLimitMs, signal, onOutput })
      const results: ScratchResult[] = []
      for (const { command, clearance } of plan.cleared) {
        plan.onStart?.(command)
        results.push(await trial.check(command, clearance, isOnce))
      }
      return { results, isSteady: copy.isSteady }
    }
    return services.sandbox.withTemporaryFolder((parent) =>
      tryIn(parent).finally(() => copier.clear(path.join(parent, 'work'))),
    )
  }
}

/** Whether a failure may come from the build output that the copy leaves out. */
function mayNeedOutput(result: ScratchResult, outputs: readonly string[]): boolean {
  if (result.outcome !== 'failed' || outputs.length === 0) return false
  const text = `${result.command}\n${result.output}`
  const isNamed = outputs.some((name) => text.includes(`${path.posix.basename(name)}/`))
  return isNamed || countMissing(result.output) > 0 || !result.output.trim()
}

/** `control` is the same command with the project's build output. That output may be stale, so a pass proves nothing. */
function weighOutput(
  result: ScratchResult,
  control: ScratchResult | undefined,
  outputs: readonly string[],
): ScratchResult {
  if (!mayNeedOutput(result, outputs)) return result
  if (control?.outcome === 'failed' && countMissing(control.output) >= countMissing(result.output))
    return result
  const names = outputs.slice(0, 3).join(', ')
  const cause = `it needs build output (${names}) that it does not make itself. Put the build command before it`
  return unchecked(result.command, cause, result.output)
}
