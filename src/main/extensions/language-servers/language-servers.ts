import path from 'node:path'
import type { LanguageServerSettings } from '../../settings/settings'
import { isInside } from '../../system/fs/paths'
import type { Processes } from '../../system/process/processes'
import type { Environment } from '../../system/shell/variables'
import type { Confinement } from '../../sandbox/confinement'
import type { Sandbox } from '../../sandbox/sandbox'
import type { SessionSandbox } from '../../sandbox/session-sandbox'
import type { WorkspaceSearch } from '../../workspace/search/search'
import { findInstalled, KNOWN_SERVERS, findLanguage } from './discovery'
import type { LanguageServer, StartProcess } from './language-server'

interface LanguageServersOptions {
  root: string
  search: WorkspaceSearch
  /** `files.encoding`. */
  encoding: () => string | undefined
  processes: Processes
  sandbox: Sandbox
  environment: () => Promise<Environment>
  /** The servers of `.lsp.json` files, or `null` while the folder is not trusted. */
  configured(): Promise<LanguageServerSettings[] | null>
}

/** Where there is a sandbox, the limits that a server is started under. */
type Limits = () => Promise<{ confinement: Confinement | undefined; variables: Environment }>

/** The language servers of one project folder or worktree. */
export class LanguageServers {
  readonly #servers = new Map<string, LanguageServer>()
  #sandbox: Promise<SessionSandbox> | undefined
  #isClosed = false

  constructor(private readonly options: LanguageServersOptions) {}

  /** `null` where none is installed for the file, or may run. Finding one does not start it. */
  async serverFor(file: string): Promise<LanguageServer | null> {
    const { root, environment } = this.options
    const configured = isInside(root, file) ? await this.options.configured() : null
    if (!configured) return null
    for (const candidate of [...configured, ...KNOWN_SERVERS].filter((one) => findLanguage(one, file))) {
      const settings = await findInstalled(candidate, await environment(), root, path.dirname(file))
      if (settings) return this.#getOrCreate(settings)
    }
    return null
  }

  /** Starts each server that is configured or installed, and gives the failures. */
  async tryAll(start: StartProcess): Promise<{ name: string; failure: string | null }[]> {
    const { root, environment, search, encoding } = this.options
    const configured = await this.options.configured()
    const tries = (configured ? [...configured, ...KNOWN_SERVERS] : []).map(async (candidate) => {
      const { name, command } = candidate
      const settings = await findInstalled(candidate, await environment(), root, root)
      if (!settings)
        return KNOWN_SERVERS.includes(candidate) ? [] : { name, failure: `There is no program ${command}.` }
      const { LanguageServer } = await import('./language-server')
      return { name, failure: await new LanguageServer(settings, search, encoding).tryStart(start) }
    })
    return (await Promise.all(tries)).flat()
  }

  markStale(): void {
    for (const server of this.#servers.values()) server.markStale()
  }

  /** A project's own programs can be rewritten by a sandboxed command, so a server must not run outside the sandbox. */
  starter(limits: Limits): StartProcess {
    const { root, processes, sandbox } = this.options
    return async ({ command, args = [], env }, cwd) => {
      const { confinement, variables } = await limits()
      const environment = { ...(await this.options.environment()), ...variables, ...env }
      const launch = { file: command, args, cwd, environment, pipes: 'all' as const }
      if (!confinement) return processes.start(launch)
      const own = await (this.#sandbox ??= sandbox.forSession(null))
      // A server outlives the session that started it, so it has a temporary folder of its own.
      const readOnly = { ...confinement, isReadOnly: true, scratch: undefined }
      const { tree, commandSandbox } = await own.start(launch, root, readOnly)
      void tree.exited.then(() => commandSandbox?.close())
      return tree
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.all([...this.#servers.values()].map((server) => server.close()))
    await (await this.#sandbox)?.close()
  }

  async #getOrCreate(settings: LanguageServerSettings): Promise<LanguageServer | null> {
    const { LanguageServer } = await import('./language-server')
    if (this.#isClosed) return null
    const key = JSON.stringify(settings)
    const server =
      this.#servers.get(key) ?? new LanguageServer(settings, this.options.search, this.options.encoding)
    this.#servers.set(key, server)
    return server
  }
}
