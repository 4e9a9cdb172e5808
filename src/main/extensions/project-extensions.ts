import { realpath } from 'node:fs/promises'
import { isDeepStrictEqual } from 'node:util'
import type { ExtensionProblem } from '#contract/extensions'
import type { RunOptions } from '#contract/launch'
import type { TrustItem } from '#contract/permissions'
import type { Checkouts } from '../settings/places'
import type { LanguageServerSettings, Settings } from '../settings/settings'
import { SettingsWatcher } from '../settings/settings-watcher'
import { Locks } from '../system/fs/locks'
import { isInside } from '../system/fs/paths'
import type { StoragePaths } from '../system/storage/paths'
import { type Agent, parseAgents } from './agents/agent'
import { listDefinitionFolders, readDefinitions } from './definitions'
import { collectHooks, type Hook } from './hooks/hook'
import { JsonFiles } from './json-files'
import { loadServers, type ServerDefinition } from './mcp/definition'
import type { AddedPlugins } from './plugins/added'
import { type InstalledPlugin, loadPlugins } from './plugins/installed'
import type { PluginSecrets } from './plugins/options'
import { readLanguageServers } from './plugins/plugin'
import { filterTrusted, isFromAllowedSource } from './restrictions'
import { applyOverride, parseSkills, type Skill } from './skills/skill'

interface ProjectExtensionsOptions extends Checkouts {
  storage: StoragePaths
  /** Whether to notice changes on disk without being asked. */
  watch: boolean
  added: AddedPlugins
  pluginSecrets: PluginSecrets
  flags(): Pick<RunOptions, 'pluginDirs' | 'agents' | 'mcpServers'>
  readSettings(): Promise<Settings>
  /** Receives the fields of the project's definitions that need trust. */
  onItems(items: TrustItem[]): Promise<void>
  onChange(extensions: Extensions): void
}

/** What is on disk and may be used. */
interface Extensions {
  skills: Skill[]
  agents: Agent[]
  hooks: Hook[]
  servers: ServerDefinition[]
  languageServers: LanguageServerSettings[]
  plugins: InstalledPlugin[]
  /** The folders of skills and plugins outside the project, which the agent may read. Real paths. */
  readable: string[]
  /** Folders that join the commands' PATH. */
  programs: string[]
  problems: Record<'skills' | 'agents' | 'hooks' | 'mcp' | 'plugins', ExtensionProblem[]>
}

/** Finds one project's extensions, and follows changes to their files. */
export class ProjectExtensions {
  readonly #json = new JsonFiles()
  readonly #locks = new Locks()
  readonly #nested = new Set<string>()
  readonly #watcher: SettingsWatcher | null
  #watched: string[] = []
  #items: TrustItem[] = []
  #last: Extensions | null = null
  /** The inputs of the last read. */
  #lastInputs: { settings: Settings; nested: number } | null = null

  constructor(private readonly options: ProjectExtensionsOptions) {
    this.#watcher = options.watch
      ? new SettingsWatcher(
          () => this.#watched,
          () => this.current(),
        )
      : null
  }

  /** Reads the files as they are now. Never rejects, and gives the same object until something changes. */
  current(): Promise<Extensions> {
    return this.#locks.hold(['files'], () => this.#refresh())
  }

  /** The result of the last read, for callers that have to be quick. A turn and the watcher read the files again. */
  async latest(): Promise<Extensions> {
    return this.#last ?? this.current()
  }

  /** Like `latest`, unless the settings or the subfolders have changed since. */
  forStep(settings: Settings): Promise<Extensions> {
    const isSame = this.#lastInputs?.settings === settings && this.#lastInputs.nested === this.#nested.size
    return isSame ? this.latest() : this.current()
  }

  /** From now on, this subfolder's own definitions count too. */
  addNested(folder: string): void {
    this.#nested.add(folder)
  }

  scheduleCheck(): void {
    this.#watcher?.scheduleCheck()
  }

  async close(): Promise<void> {
    await this.#watcher?.close()
    await this.#locks.hold(['files'], () => Promise.resolve())
  }

  async #refresh(): Promise<Extensions> {
    const last = this.#last
    const fresh = await this.#read()
    if (last && isDeepStrictEqual(fresh, last)) return last
    this.#last = fresh
    if (last) this.options.onChange(fresh)
    return fresh
  }

  async #read(): Promise<Extensions> {
    const options = this.options
    const settings = await options.readSettings()
    this.#lastInputs = { settings, nested: this.#nested.size }
    const sources = { ...options, settings, json: this.#json }
    const problems: Extensions['problems'] = { skills: [], agents: [], hooks: [], mcp: [], plugins: [] }
    const limits = settings.extensions
    const flags = options.flags()
    const { pluginDirs: folders = [], agents: given = {} } = limits.allowsSideloading ? flags : {}
    if (!limits.allowsSideloading && (flags.pluginDirs?.length || flags.agents)) {
      const file = flags.agents ? '--agents' : '--plugin-dir'
      problems.plugins.push({ file, kind: 'forbidden', detail: `${file} (disableSideloadFlags)` })
    }
    const { plugins, installed } = await loadPlugins({ ...sources, folders }, problems.plugins)

    const places = await listDefinitionFolders({
      ...sources,
      userHome: options.storage.userHome,
      plugins,
      nested: [...this.#nested],
    })
    const found = await readDefinitions(places, settings.encoding)
    const permitted = found.definitions.filter((definition) => {
      const kind = definition.kind === 'agents' ? 'agents' : 'skills'
      return isFromAllowedSource(kind, definition, limits, problems[kind])
    })
    const { definitions, items, ...trust } = filterTrusted(permitted, options, settings)
    for (const problem of [...found.problems, ...trust.problems]) {
      const isAgent = places.some(({ kind, path }) => kind === 'agents' && isInside(path, problem.file))
      problems[isAgent ? 'agents' : 'skills'].push(problem)
    }
    const skills = parseSkills(definitions, options.root, plugins, problems.skills).map((skill) =>
      applyOverride(skill, limits.skillOverrides),
    )
    const agents = parseAgents(definitions, given, options.root, plugins, problems.agents).filter((agent) =>
      isFromAllowedSource('agents', agent, limits, problems.agents),
    )
    const servers = await loadServers({ ...sources, plugins, agents, given: flags.mcpServers }, problems.mcp)

    const watched = [...found.watched, ...[...this.#json.paths].sort()]
    if (!isDeepStrictEqual(watched, this.#watched)) this.scheduleCheck()
    this.#watched = watched
    if (!isDeepStrictEqual(items, this.#items)) await options.onItems((this.#items = items))
    const outside = [
      ...skills.flatMap(({ origin, folder }) => (origin.scope === 'project' ? [] : folder)),
      ...plugins.map(({ root }) => root),
    ]
    return {
      skills,
      agents,
      hooks: collectHooks(limits, plugins, problems.hooks).filter((hook) =>
        isFromAllowedSource('hooks', hook, limits, problems.hooks),
      ),
      servers,
      languageServers: [
        ...settings.languageServers,
        ...plugins.flatMap((plugin) => readLanguageServers(plugin, options.root, problems.plugins)),
      ],
      plugins: installed,
      readable: await Promise.all(
        [...new Set(outside)].map((folder) => realpath(folder).catch(() => folder)),
      ),
      programs: plugins.flatMap(({ programs }) => programs),
      problems,
    }
  }
}
