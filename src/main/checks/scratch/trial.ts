// Runs commands in a copy that has been made, and tells a real failure from one that the copy caused.
import { mkdir } from 'node:fs/promises'
import path from 'node:path'
import type { ScratchResult } from '#contract/verdict'
import type { Confinement, ProjectCopy } from '../../sandbox/confinement'
import { movedInto } from '../../system/fs/paths'
import { tryLstat } from '../../system/fs/probe'
import type { Carried } from '../../workspace/jobs/shell-state'
import {
  buildEnvironment,
  type CommandClearance,
  type CommandEnd,
  type CommandServices,
  runCommand,
} from './command'
import { moveInText } from './relink'

const PORT_TAKEN = /EADDRINUSE|address already in use|port \d+ is (already )?in use|is already used/i
const NO_NETWORK =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|connection refused|network is unreachable|name resolution|fetch failed|(could not|couldn't|failed to) (resolve host|connect)/i
const DISK_FULL = /ENOSPC|no space left on device/i
const MISSING =
  /(cannot|can't|could not|couldn't|failed to|unable to) (find|open|resolve|load|locate)|no such file|ENOENT|not.?found|no module named|does not exist/gi
/** Exit codes of a shell. */
const NOT_FOUND = 127
const KILLED = 137

export function unchecked(command: string, cause: string, output = ''): ScratchResult {
  const text = `Could not be checked: ${cause.replace(/\.$/, '')}.`
  return {
    command,
    outcome: 'unchecked',
    exitCode: null,
    output: output.trim() ? `${text}\n\n${output}` : text,
  }
}

/** How often an output says that a file or a module is missing. */
export function countMissing(output: string): number {
  return output.match(MISSING)?.length ?? 0
}

function namesNeighbour(output: string, { folder }: ProjectCopy): boolean {
  return moveInText(output, { from: folder, to: '' }).includes(path.dirname(folder))
}

export interface TrialOptions {
  services: Omit<CommandServices, 'root'>
  /** The temporary folder. Commands may write only to `work` in it, where the copy is. */
  parent: string
  copy: ProjectCopy
  root: string
  cwd: string
  /** The user's folders besides the project, which stay read-only whatever the settings allow. */
  guarded: readonly string[]
  /** The ports of the project's running servers, which serve its present files. */
  servers: readonly number[]
  /** A folder above the project has `node_modules`. */
  usesOuterPackages: boolean
  carried?: Carried
  timeLimitMs: number
  signal: AbortSignal
  onOutput?: (command: string, latest: string) => void
}

export class Trial {
  constructor(private readonly options: TrialOptions) {}

  /** A failure is run once more, unless `isOnce`. */
  async check(command: string, clearance: CommandClearance, isOnce: boolean): Promise<ScratchResult> {
    const { copy, servers } = this.options
    // Where the sandbox can mount, it can also give a command a network of its own, with every port free.
    const canIsolate = copy.mounts !== null
    let isIsolated = canIsolate && servers.length > 0
    let end = await this.#run(command, clearance, isIsolated)
    const needsOtherNetwork = isIsolated
      ? NO_NETWORK.test(end.output) && !this.#findServer(command, end, true)
      : canIsolate && PORT_TAKEN.test(end.output)
    if (end.exitCode && needsOtherNetwork)
      end = await this.#run(command, clearance, (isIsolated = !isIsolated))

    const first = this.#judge(command, end, isIsolated)
    if (first.outcome !== 'failed' || isOnce) return first
    const second = this.#judge(command, await this.#run(command, clearance, isIsolated), isIsolated)
    if (second.outcome === 'unchecked') return second
    return second.outcome === 'passed' ? { ...first, outcome: 'flaky' } : first
  }

  /** Without a network, a refused connection has been seen, and the bare number is evidence enough. */
  #findServer(command: string, { output }: CommandEnd, isIsolated: boolean): number | undefined {
    const before = isIsolated ? String.raw`\b` : String.raw`(localhost:|\.1:|::1\]?:|port[= ])`
    return this.options.servers.find((port) =>
      new RegExp(`${before}${port}\\b`, 'i').test(`${command}\n${output}`),
    )
  }

  #judge(command: string, end: CommandEnd, isIsolated: boolean): ScratchResult {
    const { copy } = this.options
    const output = moveInText(end.output, { from: copy.folder, to: copy.original })
    const fault = this.#findFault(command, end, isIsolated)
    if (fault) return unchecked(command, fault, output)
    return { command, outcome: end.exitCode === 0 ? 'passed' : 'failed', exitCode: end.exitCode, output }
  }

  /** Why the exit code says nothing about the files. */
  #findFault(command: string, end: CommandEnd, isIsolated: boolean): string | null {
    const { copy, usesOuterPackages, timeLimitMs, signal } = this.options
    const { ending, exitCode, output } = end
    signal.throwIfAborted()
    if (ending !== 'done') return `it did not end within ${timeLimitMs / 1000} seconds`
    if (!copy.mounts && moveInText(output, { from: copy.original, to: '' }) !== output)
      return "it used the project's own folder and not the copy"
    const server = this.#findServer(command, end, isIsolated)
    if (server && (!isIsolated || (exitCode !== 0 && NO_NETWORK.test(output))))
      return `it uses the server on port ${server}, which serves the project's present files`
    if (exitCode === 0) return null
    if (exitCode === null) return 'it was cut short, by a signal or by a pipe such as `| head`'
    if (exitCode === KILLED) return 'the system ended it, perhaps for lack of memory'
    if (exitCode === NOT_FOUND) return 'a program or script that it needs is not there'
    if (!copy.mounts && countMissing(output) > 0 && (usesOuterPackages || namesNeighbour(output, copy)))
      return 'it needs files outside the project, which a copy does not have beside it'
    if (DISK_FULL.test(output)) return 'the disk is full'
    if (isIsolated ? NO_NETWORK.test(output) : PORT_TAKEN.test(output))
      return 'another program has a port that it needs. Stop that program and try again'
    return null
  }

  async #run(command: string, clearance: CommandClearance, isIsolated: boolean): Promise<CommandEnd> {
    const { services, parent, copy, root, cwd, carried, timeLimitMs, signal, onOutput } = this.options
    const inCopy = (target: string): string => movedInto(copy.folder, copy.original, target)
    const move = (text: string): string =>
      copy.mounts ? text : moveInText(text, { from: copy.original, to: copy.folder })
    const users = await buildEnvironment(services, clearance, command)
    const temporary = path.join(parent, 'tmp')
    await mkdir(temporary, { recursive: true })
    const variables = {
      ...Object.fromEntries(Object.entries(users).map(([name, value]) => [name, move(value)])),
      ...(!copy.mounts && (await pointPythonAt(inCopy(root), move(users.PYTHONPATH ?? '')))),
      TMPDIR: temporary,
      ...(process.platform !== 'win32' && { TMP: temporary, TEMP: temporary }),
    }
    const exported = [...(carried?.variables ?? [])].map(
      ([name, value]) => [name, value && move(value)] as const,
    )
    const approved = clearance.sandbox?.confinement
    return runCommand(
      { ...services, root: inCopy(root) },
      {
        command: move(command),
        cwd: inCopy(cwd),
        parent,
        confinement: approved && this.#confine(approved, isIsolated),
        clearance,
        variables,
        carried: carried && { ...carried, variables: new Map(exported) },
        timeLimitMs,
        signal,
        onOutput: onOutput && ((latest) => onOutput(command, latest)),
      },
    )
  }

  #confine(approved: Confinement, isIsolated: boolean): Confinement {
    const { parent, copy, guarded } = this.options
    const { hidesSecretFile: hides } = approved
    const closed = [copy.original, ...guarded, ...approved.folders].map((base) => ({ base, pattern: '' }))
    return {
      ...approved,
      copy,
      folders: [path.join(parent, 'work')],
      denyWrite: [...approved.denyWrite, ...closed],
      hidesSecretFile: hides && ((file) => hides(movedInto(copy.original, copy.folder, file))),
      network: isIsolated ? 'offline' : approved.network,
      // What was approved for the user's repository, such as a push, is not for a copy.
      git: undefined,
      onlyGit: false,
      baseBranch: undefined,
      scratch: undefined,
    }
  }
}

/** An editable install in an environment outside the project names the original. The search path comes before it. */
async function pointPythonAt(root: string, searchPath: string): Promise<Record<string, string>> {
  const has = async (name: string): Promise<boolean> => (await tryLstat(path.join(root, name))) !== null
  if (!(await has('pyproject.toml')) && !(await has('setup.py'))) return {}
  const packages = (await has('src')) ? path.join(root, 'src') : root
  return { PYTHONPATH: [searchPath, packages].filter(Boolean).join(path.delimiter) }
}
