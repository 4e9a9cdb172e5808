import { execFile, spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { Duplex, type Readable, type Writable } from 'node:stream'
import { promisify } from 'node:util'
import { listeningPorts } from './listening-ports'
import { openOutputPipe } from './output-pipe'
import { endFamily, findFamily, isAmong, sendSignal } from './process-family'
import { identify, isAlive, type ProcessIdentity } from './process-identity'
import { listProcesses, MARK_VARIABLE, pidExists, windowsProgram, type ProcessEntry } from './process-table'
import type { Environment } from '../shell/variables'
import { logged } from '../log'

/** Most commands end sooner, and so need no write to the record. */
const RECORD_AFTER_MS = 250
/** The pid counter cannot wrap around in this time. */
const YOUNG_MS = 1000

export interface Launch {
  file: string
  args: string[]
  cwd: string
  environment: Environment
  /** How many two-way connections the program gets, as descriptors 3 and up. */
  channels?: number
  /** `input` gives the program a standard input. `all` also gives its output and its errors separate pipes. */
  pipes?: 'all' | 'input'
}

export interface Exit {
  code: number | null
  signal: NodeJS.Signals | null
}

interface TreeOptions {
  mark: string
  /** The tree's `members` have changed, or it is `over`. */
  onChange(tree: ProcessTree): void
}

/** One started program and everything that descends from it. */
export class ProcessTree {
  readonly input: Writable | null
  /** The caller closes these. */
  readonly channels: Duplex[]
  /** Settles when the first process exits. Its descendants may live on. */
  readonly exited: Promise<Exit>
  readonly #pid: number
  #exitedAt: number | null = null
  #members: ProcessIdentity[] = []
  /** Once the group has been empty, its number may go to another process. */
  #ownsGroup = true
  #over = false
  #ending: Promise<void> | undefined

  static async start(launch: Launch, options: TreeOptions): Promise<ProcessTree> {
    const { file, args, cwd, environment } = launch
    const channels = Array.from({ length: launch.channels ?? 0 }, () => 'pipe' as const)
    const pipe = launch.pipes === 'all' ? null : await openOutputPipe()
    // On Windows such a program is often a batch file, which takes a shell and its quoting.
    const start =
      launch.pipes === 'all' && process.platform === 'win32' ? (await import('cross-spawn')).default : spawn
    const startedAt = Date.now()
    try {
      const child = start(file, args, {
        cwd,
        env: { ...environment, [MARK_VARIABLE]: options.mark },
        stdio: [
          launch.pipes ? 'pipe' : 'ignore',
          pipe?.writer ?? 'pipe',
          pipe?.writer ?? 'pipe',
          ...channels,
        ],
        // A new session has its own group and no terminal to prompt on. On Windows it would open a console.
        detached: process.platform !== 'win32',
        windowsHide: true,
      })
      await once(child, 'spawn')
      const outputs = pipe ? [pipe.reader] : [child.stdout, child.stderr].filter((output) => output !== null)
      return new ProcessTree(child, outputs, startedAt, options)
    } catch (error) {
      pipe?.reader.destroy()
      throw error
    } finally {
      pipe?.closeWriter()
    }
  }

  private constructor(
    child: ChildProcess,
    readonly outputs: Readable[],
    private readonly startedAt: number,
    private readonly options: TreeOptions,
  ) {
    if (child.pid === undefined) throw new Error('The process did not start.')
    this.input = child.stdin
    this.channels = child.stdio.slice(3).filter((channel) => channel instanceof Duplex)
    // The program may exit without reading them, and its exit code shows the failure.
    for (const channel of [...this.channels, this.input]) channel?.on('error', () => {})
    this.#pid = child.pid
    const timer = setTimeout(() => void this.#noteFirstProcess(), RECORD_AFTER_MS)
    this.exited = new Promise((resolve) => {
      child.once('exit', (code, signal) => {
        clearTimeout(timer)
        this.#exitedAt = Date.now()
        resolve({ code, signal })
      })
    })
  }

  /** The processes last seen. */
  get members(): readonly ProcessIdentity[] {
    return this.#members
  }

  get over(): boolean {
    return this.#over
  }

  /** Whether any process of the tree still runs. */
  async isRunning(): Promise<boolean> {
    if (this.#over) return false
    if (this.#exitedAt === null || (await this.#hasKnownMember())) return true
    if (this.#worthSearching() && (await this.#search()).length > 0) return true
    this.#setOver()
    return false
  }

  /** The processes that run now. */
  async list(): Promise<ProcessEntry[]> {
    return this.#over ? [] : this.#search()
  }

  /** The TCP ports that the tree listens on. */
  async ports(): Promise<number[]> {
    return listeningPorts((await this.list()).map(({ pid }) => pid))
  }

  /** Ends every process of the tree that can be found. Never rejects. */
  end(): Promise<void> {
    this.#ending ??= this.#end()
    return this.#ending
  }

  async #end(): Promise<void> {
    if (this.#over) return
    if (process.platform === 'win32' && this.#exitedAt === null) {
      const args = ['/pid', String(this.#pid), '/t', '/f']
      await promisify(execFile)(windowsProgram('taskkill.exe'), args, { windowsHide: true }).catch(
        logged('end a process tree'),
      )
    }
    await endFamily(() => this.#search())
    // Where processes cannot be listed, only the group can be signalled.
    if (process.platform !== 'win32' && this.#ownsGroup) sendSignal(-this.#pid, 'SIGKILL')
    this.#setOver()
  }

  async #noteFirstProcess(): Promise<void> {
    const identity = await identify(this.#pid).catch(logged('identify a process'))
    if (identity && this.#exitedAt === null && this.#members.length === 0) this.#setMembers([identity])
  }

  async #hasKnownMember(): Promise<boolean> {
    for (const member of this.#members) {
      if (member.pid === this.#pid || !pidExists(member.pid)) continue
      // Only Linux can tell a start time without starting a process.
      if (process.platform !== 'linux' || (await isAlive(member).catch(logged('identify a process'))))
        return true
    }
    return false
  }

  /** Outside Linux a listing is too slow to follow every command, so one is made only if something seems to run. */
  #worthSearching(): boolean {
    if (process.platform === 'linux' || this.outputs.some((output) => !output.closed)) return true
    return process.platform !== 'win32' && pidExists(-this.#pid)
  }

  async #search(): Promise<ProcessEntry[]> {
    const young = Date.now() - this.startedAt < YOUNG_MS
    const table = await listProcesses(young ? this.#pid : undefined).catch(logged('list processes'))
    if (!table) return []
    const family = findFamily(table, (entry) => this.#isOwn(entry))
    if (!family.some(({ group }) => group === this.#pid)) this.#ownsGroup = this.#exitedAt === null
    this.#setMembers(family.map(({ pid, started }) => ({ pid, started })))
    return family
  }

  #isOwn(entry: ProcessEntry): boolean {
    if (entry.mark === this.options.mark || isAmong(entry, this.#members)) return true
    if (process.platform !== 'win32') return this.#ownsGroup && entry.group === this.#pid
    const started = Number(entry.started)
    const meanwhile = started >= this.startedAt && started <= (this.#exitedAt ?? Infinity)
    return meanwhile && (entry.pid === this.#pid || entry.parent === this.#pid)
  }

  #setMembers(members: ProcessIdentity[]): void {
    this.#members = members
    this.options.onChange(this)
  }

  #setOver(): void {
    this.#over = true
    this.#setMembers([])
  }
}
