import path from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { AddedFolder, ListedHost, Rule, RuleList, Source, TrustItem } from '#contract/permissions'
import { CommandError, errorMessage } from '#contract/errors'
import { Locks } from '../system/fs/locks'
import { realPath } from '../system/fs/real-path'
import { logged, logInfo } from '../system/log'
import type { StoragePaths } from '../system/storage/paths'
import { type Entry, type Key, locate, mayHideRestriction, Merged } from './entries'
import { ENABLED_PLUGINS } from './extension-settings'
import type { JsonText } from './json-edits'
import { parseLayer } from './layer'
import { findMainFolder, findMemoryFolders } from './memory-files'
import {
  findCheckout,
  isFromProject,
  isImposed,
  ownPlaces,
  type Place,
  savingPlace,
  userHomes,
} from './places'
import type { Inputs, SettingsFlags } from './rows'
import {
  AUTO_ALLOW,
  AUTO_MEMORY,
  CHECKS,
  ENCODING,
  FOLDERS,
  HOSTS,
  isRuleFor,
  MANAGED_RULES_ONLY,
  MEMORY_FOLDER,
  RULES,
  type Settings,
  SETTINGS,
} from './settings'
import { readSettingsFile } from './settings-file'
import { SettingsWatcher } from './settings-watcher'
import { InheritedSettings, Sources } from './sources'
import type { FolderTrust, TrustStore } from './trust'
import { createTrustItem, findUntrusted } from './trust-items'
import { editSettings } from './write-settings'

export interface ProjectSettingsOptions {
  /** A real path. */
  root: string
  /** For a worktree, the project folder, whose trust and local settings it shares. */
  origin?: string
  storage: StoragePaths
  environment: NodeJS.ProcessEnv
  policyFolders: readonly string[]
  trust: TrustStore
  /** Whether to notice changes on disk without being asked. */
  watch: boolean
  onChange(): void
}

const UNTRUSTED: FolderTrust = { isTrusted: false, items: [] }

/** A problem's detail may quote the file, so it is left out. */
function logNewProblems(problems: Settings['problems'], known: Settings['problems'] = []): void {
  for (const problem of problems) {
    const { file, line, kind } = problem
    if (!known.some((old) => isDeepStrictEqual(old, problem)))
      logInfo(`The settings in ${file}${line === null ? '' : `:${line}`} have a problem: ${kind}`)
  }
}

/** One project's settings from every scope: kept up to date, limited by trust, and changed when the user asks. */
export class ProjectSettings {
  readonly #options: Required<ProjectSettingsOptions>
  readonly #places: Place[]
  readonly #sources: Sources
  readonly #inherited: InheritedSettings
  readonly #watcher: SettingsWatcher | null
  readonly #locks = new Locks()
  #flags: SettingsFlags = {}
  #definitionItems: readonly TrustItem[] = []
  #last: { inputs: Inputs; settings: Settings } | null = null
  #repository: Promise<string> | undefined
  #isClosed = false

  constructor(options: ProjectSettingsOptions) {
    const { root, origin = root, storage, environment, policyFolders, trust, watch } = options
    this.#options = { ...options, origin }
    this.#places = ownPlaces({ root, origin }, storage, environment)
    this.#sources = new Sources(root, policyFolders, this.#places)
    this.#inherited = new InheritedSettings({ root, origin }, this.#places)
    this.#watcher = watch
      ? new SettingsWatcher(
          () => [...this.#sources.paths, ...this.#inherited.places.map(({ file }) => file), trust.file],
          // The lock delays this check until the items of a save from the editor are trusted.
          () => this.#locks.hold(['editor'], () => this.current()),
        )
      : null
  }

  setFlags(flags: SettingsFlags): void {
    this.#flags = { ...flags }
    this.#sources.setFlags(flags)
    this.#watcher?.scheduleCheck()
  }

  setDefinitionItems(items: readonly TrustItem[]): void {
    this.#definitionItems = items
  }

  /** Reads the files as they are now. Never rejects, and gives the same object until something changes. */
  current(): Promise<Settings> {
    return this.#locks.hold(['files'], () => this.#refresh())
  }

  /** Trusts the folder and these items. Items that were added after the dialog was shown stay untrusted. */
  async trust(itemIds: readonly string[]): Promise<void> {
    const { root, origin, trust } = this.#options
    if (!(await this.#readTrust()).isTrusted) await trust.trust(root).catch(this.#trustNotSaved)
    await trust.approve(origin, itemIds).catch(this.#trustNotSaved)
    await this.current()
  }

  async addRules(scope: 'local' | 'user', list: RuleList, texts: readonly string[]): Promise<void> {
    const rules = texts.map((text) => text.trim())
    const bad = rules.find((text) => !isRuleFor(list, text))
    if (bad !== undefined) throw new CommandError('bad-rule', bad)
    if (list === 'allow' && (await this.current()).managedRulesOnly) {
      throw new CommandError('set-by-policy', MANAGED_RULES_ONLY.name)
    }
    await this.#add(scope, RULES[list], rules)
  }

  async removeRule(rule: Rule): Promise<void> {
    await this.#remove(rule, RULES[rule.list], rule.text)
  }

  async addFolder(scope: 'local' | 'user', folder: string): Promise<void> {
    await this.#add(scope, FOLDERS, [folder])
  }

  async removeFolder(folder: AddedFolder): Promise<void> {
    await this.#remove(folder, FOLDERS, folder.text)
  }

  async addHost(scope: 'local' | 'user', list: ListedHost['list'], text: string): Promise<void> {
    await this.#add(scope, HOSTS[list], [text])
  }

  async removeHost(host: ListedHost): Promise<void> {
    await this.#remove(host, HOSTS[host.list], host.text)
  }

  async setAutoAllow(isOn: boolean): Promise<void> {
    if ((await this.current()).sandbox.autoAllow.isFixed)
      throw new CommandError('set-by-policy', AUTO_ALLOW.name)
    await this.#toggle('local', AUTO_ALLOW, isOn)
  }

  async setAutoMemory(isOn: boolean): Promise<void> {
    if ((await this.current()).memory.isFixed) throw new CommandError('set-by-policy', AUTO_MEMORY.name)
    await this.#toggle('local', AUTO_MEMORY, isOn)
  }

  async setEncoding(encoding: string): Promise<void> {
    const place = savingPlace('local', this.#options.origin, this.#options.storage)
    await this.#write(place, 'approve', [], (json) => json.set(ENCODING.name.split('.'), encoding))
    if ((await this.current()).encoding !== encoding) throw new CommandError('set-by-policy', ENCODING.name)
  }

  async setChecks(commands: readonly string[]): Promise<void> {
    const { data: value } = CHECKS.schema.safeParse(commands.filter((command) => command.trim()))
    if (!value) throw new CommandError('bad-request', 'A check has a character that no command can hold.')
    const { isTrusted, checksSetting } = await this.current()
    if (!isTrusted) throw new CommandError('untrusted', this.#options.root)
    if (checksSetting.isFixed) throw new CommandError('set-by-policy', CHECKS.name)
    const place = savingPlace('local', this.#options.origin, this.#options.storage)
    await this.#write(place, 'approve', [{ place, key: CHECKS, name: '', value }], (json) =>
      json.set([CHECKS.name], value),
    )
  }

  /** For all projects, unless this one's own files decide. */
  async setPluginOn(id: string, isOn: boolean): Promise<void> {
    const scope =
      (await this.current()).extensions.plugins.find((plugin) => plugin.id === id)?.scope ?? 'user'
    if (isImposed(scope)) throw new CommandError('set-by-policy', id)
    await this.#toggle(scope === 'user' ? scope : 'local', ENABLED_PLUGINS, isOn, id)
  }

  /** Runs a save from Coppice's own editor. What it adds to one of the project's settings files is trusted. */
  async savedByUser<Result>(file: string, save: () => Promise<Result>): Promise<Result> {
    const { root, origin, trust } = this.#options
    const files = [path.resolve(root, file), ...this.#places.map((place) => place.file)]
    const [saved, ...reals] = await Promise.all(files.map((name) => realPath(name).catch(() => name)))
    const places = this.#places.filter((_, index) => reals[index] === saved)
    const place = places[0]
    if (!place || !places.every(isFromProject)) return save()

    return this.#locks.hold(['editor'], async () => {
      const before = await this.#readTrustIds(place)
      const result = await save()
      // Fixing a broken file may reveal entries that someone else added, so those are not trusted.
      const added = before ? (await this.#readTrustIds(place))?.filter((id) => !before.includes(id)) : []
      // The file is saved either way. If this fails, the trust dialog asks about the items.
      await trust.approve(origin, added ?? []).catch(logged('trust the saved settings'))
      await this.current()
      return result
    })
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await this.#watcher?.close()
    await this.#locks.hold(['files'], () => Promise.resolve())
  }

  /** A worktree may also have been trusted by itself. */
  async #readTrust(): Promise<FolderTrust> {
    const { root, origin, trust } = this.#options
    const shared = await trust.read(origin)
    if (shared.isTrusted || root === origin) return shared
    return { ...shared, isTrusted: await trust.isTrusted(root) }
  }

  async #refresh(): Promise<Settings> {
    const { root, origin, storage, environment, policyFolders } = this.#options
    const flags = this.#flags
    const [layers, trust = UNTRUSTED] = await Promise.all([
      this.#sources.read().then((own) => this.#inherited.addTo(own)),
      this.#readTrust().catch(logged('read the trusted folders')),
    ])
    const entries = layers.flatMap((layer) => layer.entries)
    const homes = userHomes(storage, environment)
    const chosen = new Merged(layers).value(MEMORY_FOLDER)
    this.#repository ??= findMainFolder(origin)
    const inputs = {
      root,
      origin,
      layers,
      locations: await locate(entries, this.#options, storage.userHome),
      trust,
      definitionItems: this.#definitionItems,
      flags,
      policyFolders,
      homes,
      memoryFolders: await findMemoryFolders(await this.#repository, chosen, storage, homes),
      environment,
    }

    const last = this.#last
    if (last && isDeepStrictEqual(inputs, last.inputs)) return last.settings
    const merged = new Merged(layers, findUntrusted(inputs))
    const fresh = SETTINGS.resolve({ ...inputs, merged, isTrusted: flags.trust === true || trust.isTrusted })
    const settings = last && isDeepStrictEqual(fresh, last.settings) ? last.settings : fresh
    this.#last = { inputs, settings }
    logNewProblems(settings.problems, last?.settings.problems)
    if (last && settings !== last.settings && !this.#isClosed) queueMicrotask(() => this.#options.onChange())
    return settings
  }

  /** `name` is the member's name in a map. */
  #toggle(scope: 'local' | 'user', key: Key, isOn: boolean, name = ''): Promise<void> {
    const place = savingPlace(scope, this.#options.origin, this.#options.storage)
    const keys = key.shape === 'map' ? [key.name, name] : key.name.split('.')
    const on = [{ place, key, name, value: true }]
    return this.#write(place, isOn ? 'approve' : 'withdraw', on, (json) => json.set(keys, isOn))
  }

  #add(scope: 'local' | 'user', key: Key<string>, values: readonly string[]): Promise<void> {
    const place = savingPlace(scope, this.#options.origin, this.#options.storage)
    const entries = values.map((value) => ({ place, key, name: '', value }))
    return this.#write(place, 'approve', entries, (json) => {
      for (const value of values) json.add(key.name.split('.'), value)
    })
  }

  #remove({ scope, file }: Source, key: Key<string>, value: string): Promise<void> {
    if (isImposed(scope)) throw new CommandError('set-by-policy', file ?? value)
    const place = [...this.#places, ...this.#inherited.places].find(
      (own) => own.scope === scope && own.file === file && own.format === 'settings',
    )
    if (!place) throw new CommandError('bad-request', file ?? scope)
    const entries = [{ place, key, name: '', value }]
    return this.#write(place, 'withdraw', entries, (json) => json.remove(key.name.split('.'), value))
  }

  /** Trust follows the entries that were asked for, and not the file, which others may have added to. */
  #write(
    place: Place,
    consent: 'approve' | 'withdraw',
    entries: readonly Entry[],
    edit: (json: JsonText) => void,
  ): Promise<void> {
    return this.#locks.hold(['files'], async () => {
      const { storage, origin, trust } = this.#options
      await editSettings(place, { root: findCheckout(place, this.#options), storage }, edit)
      await trust[consent](origin, await this.#computeTrustIds(entries)).catch(this.#trustNotSaved)
      await this.#refresh()
    })
  }

  /** `null` where the file is broken, which the settings report as a problem. */
  async #readTrustIds(place: Place): Promise<string[] | null> {
    try {
      const layer = parseLayer(place, (await readSettingsFile(place.file))?.text ?? '')
      return mayHideRestriction(layer) ? null : await this.#computeTrustIds(layer.entries)
    } catch {
      return null
    }
  }

  async #computeTrustIds(entries: readonly Entry[]): Promise<string[]> {
    const locations = await locate(entries, this.#options, this.#options.storage.userHome)
    const { firstPath } = await this.#readTrust()
    return entries.flatMap((entry) => createTrustItem(entry, this.#options, locations, firstPath)?.id ?? [])
  }

  readonly #trustNotSaved = (error: unknown): never => {
    throw new CommandError('settings-not-saved', `${this.#options.trust.file}: ${errorMessage(error)}`)
  }
}
