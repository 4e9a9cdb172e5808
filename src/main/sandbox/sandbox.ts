import type { SandboxSupport } from '#contract/permissions'
import { logged } from '../system/log'
import { removeLinks } from './scratch/machine-tmp'
import { findMachineTmp, ScratchSpace } from './scratch/scratch-view'
import { isOwnFolder, TemporaryFolders } from './scratch/temporary-folders'
import type { SessionSandbox, SessionSandboxOptions } from './session-sandbox'
import { SupportProbe } from './support'

/** The scratch spaces of one engine's sessions. A space lasts until the engine closes, also for a closed session. */
class ScratchSpaces {
  readonly #spaces = new Map<string, ScratchSpace>()
  #latest: Promise<unknown> = Promise.resolve()
  #isClosed = false

  constructor(private readonly folders: TemporaryFolders) {}

  /** `null` where no folder can be made. A full disk must not keep commands from running. */
  async open(sessionId: string): Promise<ScratchSpace | null> {
    const opened = this.#latest.then(() => this.#open(sessionId)).catch(logged('create a scratch space'))
    this.#latest = opened
    return (await opened) ?? null
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await this.#latest
    await Promise.all(
      [...this.#spaces.values()].map((space) => removeLinks(space).catch(logged('remove links from /tmp'))),
    )
  }

  async #open(sessionId: string): Promise<ScratchSpace | null> {
    const earlier = this.#spaces.get(sessionId)
    if (earlier && (await isOwnFolder(earlier.folder))) return earlier
    if (this.#isClosed) return null
    const space = new ScratchSpace(await this.folders.makeScratch(), await findMachineTmp())
    this.#spaces.set(sessionId, space)
    return space
  }
}

type SandboxOptions = Pick<SessionSandboxOptions, 'storage' | 'environment' | 'processes'>

/** The operating system's sandbox, for all sessions of one engine. */
export class Sandbox {
  readonly scratchSpaces: ScratchSpaces
  readonly #probe: SupportProbe
  readonly #folders: TemporaryFolders

  constructor(private readonly options: SandboxOptions) {
    this.#probe = new SupportProbe(options.environment)
    this.#folders = new TemporaryFolders(options.storage.own('sandbox'))
    this.scratchSpaces = new ScratchSpaces(this.#folders)
  }

  support(): Promise<SandboxSupport> {
    return this.#probe.support()
  }

  async forSession(outputFolder: string | null): Promise<SessionSandbox> {
    const { SessionSandbox } = await import('./session-sandbox')
    return new SessionSandbox({ ...this.options, probe: this.#probe, folders: this.#folders, outputFolder })
  }

  /** Gives `work` a folder that no sandboxed command sees. The folder is removed afterwards, also after a crash. */
  async withTemporaryFolder<Value>(work: (folder: string) => Promise<Value>): Promise<Value> {
    const folder = await this.#folders.makeForCopy()
    return work(folder).finally(() => this.#folders.remove(folder))
  }

  /** Call it after the sessions' jobs have ended. */
  async close(): Promise<void> {
    await this.scratchSpaces.close()
    await this.#folders.close()
  }
}
