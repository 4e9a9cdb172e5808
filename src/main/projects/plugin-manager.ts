import { isDeepStrictEqual } from 'node:util'
import type { CommandOutput } from '#contract/commands'
import { CommandError } from '#contract/errors'
import type { ExtensionProblem } from '#contract/extensions'
import { isRecord } from '#contract/json'
import type { PluginContents, PluginPreview } from '#contract/plugins'
import { JsonFiles } from '../extensions/json-files'
import { type Added, addedPluginId } from '../extensions/plugins/added'
import { readContents } from '../extensions/plugins/contents'
import { findDataFolder, type InstalledPlugin } from '../extensions/plugins/installed'
import type { Requester } from '../extensions/plugins/installer'
import { listMarketplaces, type Marketplace, readCatalogue } from '../extensions/plugins/marketplaces'
import { parseOptionValue } from '../extensions/plugins/options'
import { type Plugin, readPlugin } from '../extensions/plugins/plugin'
import { describeSource, findMarketplaceLimit, parseTypedSource } from '../extensions/plugins/sources'
import type { MarketplaceSource } from '../settings/extension-settings'
import { isImposed, savingPlace } from '../settings/places'
import { editSettings } from '../settings/write-settings'
import { isInside } from '../system/fs/paths'
import { listUntrusted } from './extension-manager'
import type { Project } from './project'
import type { Services } from './services'

/** Lists, installs and changes plugins and marketplaces for the user of one project. */
export class PluginManager {
  constructor(
    private readonly project: Project,
    private readonly services: Services,
  ) {}

  /** Each plugin gets the problems of its own skills, agents, hooks and servers. */
  async list(): Promise<CommandOutput<'plugins.list'>> {
    const { plugins, problems } = await this.project.extensions.current()
    const all = Object.values(problems).flat()
    const items = plugins.map(({ view }) => {
      const inside = view.isOn && view.folder ? all.filter(({ file }) => isInside(view.folder, file)) : []
      return { ...view, problems: [...new Set([...view.problems, ...inside])] }
    })
    return { items, problems: [...problems.plugins, ...this.#listUntrusted('enabledPlugins')] }
  }

  /** A plugin that the policy rules out is listed with that reason, and stays off. */
  async add(typed: string): Promise<void> {
    const source = await parseTypedSource(typed, this.project.root)
    await this.#change(this.services.pluginInstaller.addPlugin(source, this.#requester))
  }

  setOn(id: string, isOn: boolean): Promise<void> {
    return this.#change(this.project.changeSettings((files) => files.setPluginOn(id, isOn)))
  }

  async remove(id: string): Promise<void> {
    const { addedPlugins, pluginSecrets } = this.services
    const { view } = await this.#find(id)
    if (!view.isAdded) throw new CommandError('not-ours', id)
    // A later plugin of the same name must not start turned on, or get the secrets.
    await this.setOn(id, false)
    for (const { key, isSensitive } of view.options) if (isSensitive) await pluginSecrets.set(id, key, null)
    await this.#change(
      addedPlugins.change(({ plugins }) => ({ plugins: plugins.filter((one) => addedPluginId(one) !== id) })),
    )
  }

  async inspect(id: string): Promise<PluginContents> {
    const { plugin, view } = await this.#find(id)
    if (!plugin) throw new CommandError('not-a-plugin', view.folder || id)
    return readContents(plugin, this.project.root, view.problems)
  }

  async setOptions(id: string, typed: Record<string, string>): Promise<boolean> {
    const { storage, pluginSecrets } = this.services
    const changes = (await this.#find(id)).view.options.flatMap((option) => {
      const text = typed[option.key]
      return text === undefined ? [] : { ...option, parsed: parseOptionValue(option, text) }
    })
    const path = ['pluginConfigs', id, 'options']
    const saved = this.project.settings.extensions.pluginOptions[id]
    const before = isRecord(saved) ? saved : {}
    const after = {
      ...Object.fromEntries(
        Object.entries(before).filter(([name]) => !changes.some(({ key }) => key === name)),
      ),
      ...Object.fromEntries(
        changes.flatMap(({ key, isSensitive, parsed }) =>
          isSensitive || parsed === undefined ? [] : [[key, parsed] as const],
        ),
      ),
    }
    if (!isDeepStrictEqual(before, after)) {
      const { root } = this.project
      await editSettings(savingPlace('user', root, storage), { root, storage }, (json) =>
        json.set(path, after),
      )
      if (
        !isDeepStrictEqual(
          { ...Object((await this.project.readSettings()).extensions.pluginOptions[id]) },
          after,
        )
      )
        throw new CommandError('set-by-policy', path.join('.'))
    }
    const stored = changes
      .filter(({ isSensitive }) => isSensitive)
      .map(({ key, parsed }) => pluginSecrets.set(id, key, parsed === undefined ? null : String(parsed)))
    return (await this.#change(Promise.all(stored))).every(Boolean)
  }

  async preview(id: string): Promise<PluginPreview> {
    const { addedPlugins, pluginInstaller } = this.services
    const [name = '', from = ''] = id.split('@')
    const marketplace = await this.#findMarketplace(from, id)
    const isUpdate = await this.#isInstalled(id)
    const added = await pluginInstaller.preview(name, marketplace, isUpdate, this.#requester)
    const problems: ExtensionProblem[] = []
    const plugin = await this.#read(added, problems)
    const isSame = (await addedPlugins.read()).plugins.some(
      (one) => addedPluginId(one) === id && one.digest === added.digest,
    )
    return {
      ...(await readContents(plugin, this.project.root, problems)),
      token: added.root,
      id,
      description: plugin.description,
      version: plugin.version,
      source: added.source,
      change: !isUpdate ? 'install' : isSame ? 'none' : 'update',
    }
  }

  async install(token: string): Promise<void> {
    const before = (await this.project.extensions.current()).plugins
    const added = await this.#change(this.services.pluginInstaller.install(token))
    const id = addedPluginId(added)
    const setting = this.project.settings.extensions.plugins.find((one) => one.id === id)
    if (
      before.some(({ view }) => view.id === id && view.folder) ||
      setting?.isOn ||
      isImposed(setting?.scope)
    )
      return
    if ((await this.#find(id)).plugin?.startsOn) await this.setOn(id, true)
  }

  async listMarketplaces(): Promise<CommandOutput<'marketplaces.list'>> {
    const problems: ExtensionProblem[] = []
    const json = new JsonFiles()
    const allowed = (await this.#listKnown(problems)).filter(({ name, source, origin }) => {
      const limit = findMarketplaceLimit(source, this.project.settings.extensions)
      if (limit && origin !== 'suggested')
        problems.push({ file: describeSource(source), kind: 'forbidden', detail: `${name} (${limit})` })
      return !limit
    })
    const items = allowed.map(async (marketplace) => ({
      name: marketplace.name,
      origin: marketplace.origin,
      source: describeSource(marketplace.source),
      plugins:
        (await readCatalogue(marketplace, json, problems))?.entries.map(
          ({ name, description, category, tags, keywords }) => ({
            name,
            description: typeof description === 'string' ? description : '',
            keywords: [category, tags, keywords].flat().filter((word) => typeof word === 'string'),
          }),
        ) ?? null,
    }))
    return {
      items: await Promise.all(items),
      problems: [...problems, ...this.#listUntrusted('extraKnownMarketplaces')],
    }
  }

  async addMarketplace(typed: string): Promise<string | null> {
    const source = await parseTypedSource(typed, this.project.root)
    await this.#requireAllowed(source)
    const known = await this.#listKnown([])
    return this.#change(this.services.pluginInstaller.addMarketplace(source, known, this.#requester))
  }

  async refreshMarketplace(name: string): Promise<void> {
    await this.services.pluginInstaller.refresh(await this.#findMarketplace(name, name), this.#requester)
  }

  removeMarketplace(name: string): Promise<void> {
    return this.services.addedPlugins.change(({ marketplaces }) => ({
      marketplaces: marketplaces.filter((one) => one.name !== name),
    }))
  }

  get #requester(): Requester {
    const { root, hooks } = this.project
    return {
      signal: hooks.signal,
      onActivity: () => this.services.emit({ type: 'extensions-changed', root }),
    }
  }

  #listUntrusted(key: string): ExtensionProblem[] {
    return listUntrusted(this.project, 'setting').filter(({ detail }) => detail.startsWith(key))
  }

  async #listKnown(problems: ExtensionProblem[]): Promise<Marketplace[]> {
    const { addedPlugins, storage } = this.services
    const [{ marketplaces: added }, settings] = await Promise.all([
      addedPlugins.read(),
      this.project.readSettings(),
    ])
    const { origin } = this.project.family
    return listMarketplaces(
      { added, settings, origin, userHome: storage.userHome, json: new JsonFiles() },
      problems,
    )
  }

  async #findMarketplace(name: string, wanted: string): Promise<Marketplace> {
    const marketplace = (await this.#listKnown([])).find((one) => one.name === name)
    if (!marketplace) throw new CommandError('not-in-marketplace', wanted)
    await this.#requireAllowed(marketplace.source)
    return marketplace
  }

  async #requireAllowed(source: MarketplaceSource): Promise<void> {
    const limit = findMarketplaceLimit(source, (await this.project.readSettings()).extensions)
    if (limit) throw new CommandError('set-by-policy', limit)
  }

  async #find(id: string): Promise<InstalledPlugin> {
    const found = (await this.project.extensions.current()).plugins.find(({ view }) => view.id === id)
    if (!found) throw new CommandError('not-a-plugin', id)
    return found
  }

  async #isInstalled(id: string): Promise<boolean> {
    return (await this.project.extensions.current()).plugins.some(({ view }) => view.id === id && view.folder)
  }

  async #read(added: Added, problems: ExtensionProblem[]): Promise<Plugin> {
    const id = addedPluginId(added)
    const dataFolder = findDataFolder(this.services.storage, id)
    const plugin = await readPlugin(
      { ...added, id, dataFolder, readSecret: async () => null },
      new JsonFiles(),
      problems,
    )
    if (!plugin) throw new CommandError('not-a-plugin', added.source)
    return plugin
  }

  async #change<Value>(work: Promise<Value>): Promise<Value> {
    const value = await work
    await this.project.extensions.current()
    return value
  }
}
