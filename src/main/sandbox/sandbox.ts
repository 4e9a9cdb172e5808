import type { SandboxSupport } from '#contract/permissions'
import type { Environment } from '../system/shell/environment'
import type { Processes } from '../system/process/processes'
import type { StoragePaths } from '../system/storage/paths'
import { ScratchSpaces } from './scratch/scratch-spaces'
import type { SessionSandbox } from './session-sandbox'
import { SupportProbe } from './support'
import { TemporaryFolders } from './scratch/temporary-folders'

export interface SandboxOptions {
  storage: StoragePaths
  environment: () => Promise<Environment>
  processes: Processes
}

/** The operating system's sandbox, for all sessions of one engine. */
export class Sandbox {
  readonly scratchSpaces: ScratchSpaces
  readonly #options: SandboxOptions
  readonly #probe: SupportProbe
  readonly #folders: TemporaryFolders

  constructor(options: SandboxOptions) {
    this.#options = options
    this.#probe = new SupportProbe(options.environment)
    this.#folders = new TemporaryFolders(options.storage.own('sandbox'))
    this.scratchSpaces = new ScratchSpaces(this.#folders)
  }

  support(): Promise<SandboxSupport> {
    return this.#probe.support()
  }

  async forSession(outputFolder: string | null): Promise<SessionSandbox> {
    const { SessionSandbox } = await import('./session-sandbox')
    return new SessionSandbox({ ...this.#options, probe: this.#probe, folders: this.#folders, outputFolder })
  }

  /** Call it after the sessions' jobs have ended. */
  async close(): Promise<void> {
    await this.scratchSpaces.close()
    await this.#folders.close()
  }
}
