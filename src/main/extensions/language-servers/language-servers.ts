import path from 'node:path'
import type { LanguageView } from '#contract/extensions'
import type { LanguageServerSettings } from '../../settings/settings'
import { isInside } from '../../system/fs/paths'
import type { Processes } from '../../system/process/processes'
import type { Environment } from '../../system/shell/variables'
import type { Confinement } from '../../sandbox/confinement'
import type { Sandbox } from '../../sandbox/sandbox'
import type { SessionSandbox } from '../../sandbox/session-sandbox'
import type { WorkspaceSearch } from '../../workspace/search/search'
import { firstBy } from '../definitions'
import { findInstalled, KNOWN_SERVERS, findLanguage, LANGUAGES } from './discovery'
import type { LanguageServer, StartProcess } from './language-server'

const MAX_SURVEYED_FILES = 50_000
const MAX_SAMPLES = 20

type Language = Omit<LanguageView, 'server'> & { server: LanguageServerSettings | null }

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
    const settings = await this.#findInstalled(file)
    return settings && this.#getOrCreate(settings)
  }

  /** The languages of the project's files, most files first, each with the server that it would get. */
  async survey(): Promise<Language[]> {
    const { root, search } = this.options
    const { signal } = new AbortController()
    const { items } = await search.files({ folder: root, signal }, { limit: MAX_SURVEYED_FILES })
    const configured = ((await this.options.configured()) ?? []).flatMap(({ command, extensionToLanguage }) =>
      Object.entries(extensionToLanguage).map(
        ([ending, language]) => [language, ending.replace(/^\./, ''), command] as const,
      ),
    )
    const all = [...LANGUAGES, ...configured]
    const byEnding = new Map(
      all.toReversed().flatMap((row) => row[1].split(' ').map((ending) => [`.${ending}`, row])),
    )
    const found = all.map(async (row): Promise<Language[]> => {
      const files = items.filter((file) => byEnding.get(path.extname(file).toLowerCase()) === row)
      if (files.length === 0) return []
      let server: LanguageServerSettings | null = null
      // In a monorepo, a package may have programs of its own.
      for (const file of firstBy(files, (one) => one.split('/').slice(0, -1).slice(0, 2).join()).slice(
        0,
        MAX_SAMPLES,
      ))
        server ??= await this.#findInstalled(path.join(root, file))
      const needsEntry =
        LANGUAGES.includes(row) && !KNOWN_SERVERS.some((one) => findLanguage(one, files[0] ?? ''))
      return [{ language: row[0], wanted: row[2], needsEntry, files: files.length, server }]
    })
    return (await Promise.all(found)).flat().sort((one, other) => other.files - one.files)
  }

  /** Starts each server that is configured or that the project's files would get, and gives the failures. */
  async tryAll(start: StartProcess): Promise<{ name: string; failure: string | null }[]> {
    const { root, environment, search, encoding } = this.options
    const configured = await this.options.configured()
    if (!configured) return []
    const languages = await this.survey()
    const failures = languages.flatMap(({ language, server, wanted, needsEntry }) =>
      server
        ? []
        : {
            name: language,
            failure: `It has no server, so edits are not checked. Install ${wanted}${needsEntry ? ', and name it in .lsp.json' : ''}.`,
          },
    )
    const servers = languages.flatMap(({ server }) => server ?? [])
    for (const one of configured) {
      const installed = await findInstalled(one, await environment(), root, root)
      if (installed) servers.push(installed)
      else failures.push({ name: one.name, failure: `There is no program ${one.command}.` })
    }
    const { LanguageServer } = await import('./language-server')
    const tries = firstBy(servers, ({ name }) => name).map(async (settings) => ({
      name: settings.name,
      failure: await new LanguageServer(settings, search, encoding).tryStart(start),
    }))
    return [...failures, ...(await Promise.all(tries))]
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

  async #findInstalled(file: string): Promise<LanguageServerSettings | null> {
    const { root, environment } = this.options
    const configured = isInside(root, file) ? await this.options.configured() : null
    if (!configured) return null
    for (const candidate of [...configured, ...KNOWN_SERVERS].filter((one) => findLanguage(one, file))) {
      const settings = await findInstalled(candidate, await environment(), root, path.dirname(file))
      if (settings) return settings
    }
    return null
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
