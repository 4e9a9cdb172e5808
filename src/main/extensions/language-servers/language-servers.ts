import path from 'node:path'
import type { LanguageServerSettings } from '../../settings/language-server'
import { isInside } from '../../system/paths'
import type { Processes } from '../../system/processes'
import type { Environment } from '../../system/variables'
import type { Confinement } from '../../workspace/sandbox/confinement'
import type { Sandbox } from '../../workspace/sandbox/sandbox'
import type { SessionSandbox } from '../../workspace/sandbox/session-sandbox'
import type { WorkspaceSearch } from '../../workspace/search'
import { installed, KNOWN_SERVERS, languageOf, programFolders } from './discovery'
import type { LanguageServer, StartProcess } from './language-server'

export interface LanguageServersOptions {
  root: string
  search: WorkspaceSearch
  processes: Processes
  sandbox: Sandbox
  environment: () => Promise<Environment>
  /** Those of `.lsp.json` files, or `null` while the folder is not trusted. */
  configured(): Promise<LanguageServerSettings[] | null>
}

/** Where there is a sandbox, the limits that a server is started under. */
export type Limits = () => Promise<{ confinement: Confinement | undefined; variables: Environment }>

export interface ServerState {
  name: string
  /** `null` where it is not installed. */
  program: string | null
  isConfigured: boolean
  failure: string | null
}

/** The language servers of one project folder or worktree. */
export class LanguageServers {
  readonly #options: LanguageServersOptions
  readonly #servers = new Map<string, LanguageServer>()
  #sandbox: Promise<SessionSandbox> | undefined
  #isClosed = false

  constructor(options: LanguageServersOptions) {
    this.#options = options
  }

  /** `null` where none is installed for the file, or may run. Finding one does not start it. */
  async serverFor(file: string): Promise<LanguageServer | null> {
    const { root, search } = this.#options
    const configured = isInside(root, file) ? await this.#options.configured() : null
    if (!configured) return null
    for (const candidate of [...configured, ...KNOWN_SERVERS].filter((one) => languageOf(one, file))) {
      const settings = await this.#installed(candidate, path.dirname(file))
      if (!settings) continue
      const { LanguageServer } = await import('./language-server')
      if (this.#isClosed) return null
      const key = JSON.stringify(settings)
      const server = this.#servers.get(key) ?? new LanguageServer(settings, search)
      this.#servers.set(key, server)
      return server
    }
    return null
  }

  /** Those that are configured or installed. */
  async states(): Promise<ServerState[]> {
    const configured = (await this.#options.configured()) ?? []
    const states = [...configured, ...KNOWN_SERVERS].map(async (candidate) => ({
      name: candidate.name,
      program: (await this.#installed(candidate, this.#options.root))?.command ?? null,
      isConfigured: configured.includes(candidate),
      failure:
        [...this.#servers.values()].find(
          ({ settings, isRunning }) => settings.name === candidate.name && !isRunning,
        )?.failure ?? null,
    }))
    return (await Promise.all(states)).filter(({ program, isConfigured }) => program ?? isConfigured)
  }

  markStale(): void {
    for (const server of this.#servers.values()) server.markStale()
  }

  /** A project's own programs can be rewritten by a sandboxed command, so a server must not be a way out. */
  starter(limits: Limits): StartProcess {
    const { root, processes, sandbox } = this.#options
    return async ({ command, args = [], env }, cwd) => {
      const { confinement, variables } = await limits()
      const environment = { ...(await this.#options.environment()), ...variables, ...env }
      const launch = { file: command, args, cwd, environment, talks: true }
      if (!confinement) return processes.start(launch)
      const own = await (this.#sandbox ??= sandbox.forSession(null))
      const { tree, enclosure } = await own.start(launch, root, { ...confinement, isReadOnly: true })
      void tree.exited.then(() => enclosure?.close())
      return tree
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.all([...this.#servers.values()].map((server) => server.close()))
    await (await this.#sandbox)?.close()
  }

  async #installed(server: LanguageServerSettings, folder: string): Promise<LanguageServerSettings | null> {
    const { root, environment } = this.#options
    return installed(server, await environment(), root, programFolders(folder, root))
  }
}
