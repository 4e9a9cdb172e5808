import path from 'node:path'
import { z } from 'zod'
import type { ExtensionProblem } from '#contract/extensions'
import { PLUGIN_PARTS, type PluginView } from '#contract/plugins'
import { type Checkouts, isImposed } from '../../settings/places'
import type { MarketplaceSource } from '../../settings/extension-settings'
import type { Settings } from '../../settings/settings'
import { makePrivateFolder } from '../../system/fs/private-files'
import { logged } from '../../system/log'
import type { StoragePaths } from '../../system/storage/paths'
import { firstBy } from '../definitions'
import type { JsonFiles } from '../json-files'
import { type Added, addedPluginId, type AddedPlugins } from './added'
import { listImported, type Marketplace, readCatalogue } from './marketplaces'
import type { PluginSecrets } from './options'
import { type Plugin, type PluginFolder, readPlugin } from './plugin'
import { findMarketplaceLimit, GIT_ADDRESS } from './sources'

const installationSchema = z.object({ installPath: z.string(), projectPath: z.string().optional() })
const installedSchema = z.object({
  plugins: z.record(z.string(), z.union([z.array(installationSchema), installationSchema]).catch([])),
})

interface PluginSources extends Checkouts {
  storage: StoragePaths
  settings: Settings
  json: JsonFiles
  added: AddedPlugins
  pluginSecrets: PluginSecrets
  /** From `--plugin-dir`. */
  folders: readonly string[]
}

interface Found extends Pick<PluginFolder, 'id' | 'root' | 'entry' | 'leftOut'> {
  by: 'flag' | 'added' | 'installed'
  source?: MarketplaceSource
}

export interface InstalledPlugin {
  view: PluginView
  /** `null` where its folder is missing. */
  plugin: Plugin | null
}

/** What CSC or Claude Code has installed. */
async function findInstalled(
  home: string,
  sources: PluginSources,
  problems: ExtensionProblem[],
): Promise<Found[]> {
  const { root, origin, json } = sources
  const installed = await json.read(path.join(home, 'plugins', 'installed_plugins.json'), problems)
  const listed = installedSchema.safeParse(installed).data?.plugins ?? {}
  const known = await listImported(home, json, [])
  const catalogues = new Map<string, ReturnType<typeof readCatalogue>>()
  const found = Object.entries(listed).map(async ([id, installations]): Promise<Found[]> => {
    const fitting = [installations]
      .flat()
      .filter(({ projectPath }) => !projectPath || [root, origin].includes(path.resolve(projectPath)))
    const chosen = fitting.find(({ projectPath }) => projectPath) ?? fitting[0]
    if (!chosen) return []
    const [name, from = ''] = id.split('@')
    const marketplace = known.find((one) => one.name === from)
    const usual: Pick<Marketplace, 'source'> = {
      source: { source: 'directory', path: path.join(home, 'plugins', 'marketplaces', path.basename(from)) },
    }
    if (!catalogues.has(from)) catalogues.set(from, readCatalogue(marketplace ?? usual, json, []))
    const entry = (await catalogues.get(from))?.entries.find((one) => one.name === name)
    return [{ id, root: chosen.installPath, by: 'installed', entry, source: marketplace?.source }]
  })
  return (await Promise.all(found)).flat()
}

function fromAdded(added: Added): Found {
  const [url = '', ref] = added.source.split('#')
  const own = GIT_ADDRESS.test(url)
    ? { source: 'git', url, ref }
    : { source: 'directory', path: added.source }
  return { ...added, id: addedPluginId(added), by: 'added', source: added.marketplace?.source ?? own }
}

export function findDataFolder(storage: StoragePaths, id: string): string {
  return path.join(storage.home, 'plugins', 'data', id.replace(/[^\w-]/g, '-'))
}

function describe(id: string, plugin: Plugin | null): PluginView {
  const [name = id, from = 'inline'] = id.split('@')
  return {
    id,
    name: plugin?.name ?? name,
    description: plugin?.description ?? '',
    version: plugin?.version ?? '',
    folder: '',
    isOn: true,
    isFixed: false,
    isAdded: false,
    marketplace: ['inline', 'coppice'].includes(from) ? null : from,
    address: null,
    parts: PLUGIN_PARTS.filter((part) => plugin?.[part].length),
    options: plugin?.options ?? [],
    problems: [],
  }
}

/** Every plugin that is installed or turned on, and the parts of those that are in use. */
export async function loadPlugins(
  sources: PluginSources,
  problems: ExtensionProblem[],
): Promise<{ plugins: Plugin[]; installed: InstalledPlugin[] }> {
  const { storage, settings, json, pluginSecrets } = sources
  // Another project or process may install a plugin.
  json.paths.add(sources.added.file)
  const added = (await sources.added.read().catch(logged('read the list of added plugins')))?.plugins ?? []
  const imported = settings.instructions.homes.map((home) => findInstalled(home, sources, problems))
  const all: Found[] = [
    ...sources.folders.map((root): Found => ({ id: `${path.basename(root)}@inline`, root, by: 'flag' })),
    ...added.map(fromAdded),
    ...(await Promise.all(imported)).flat(),
  ]
  const chosen = firstBy(settings.extensions.plugins, ({ id }) => id)
  const plugins: Plugin[] = []
  const installed: InstalledPlugin[] = []
  for (const { by, source, ...found } of firstBy(all, ({ id }) => id)) {
    const { id, root } = found
    const own: ExtensionProblem[] = []
    const setting = chosen.find((one) => one.id === id)
    const isWanted = by === 'flag' || setting?.isOn === true
    const limit = by === 'flag' ? null : findMarketplaceLimit(source, settings.extensions)
    if (limit) own.push({ file: root, kind: 'forbidden', detail: `${id} (${limit})` })
    const isOn = isWanted && !limit
    const dataFolder = findDataFolder(storage, id)
    const plugin = await readPlugin(
      {
        ...found,
        dataFolder,
        options: settings.extensions.pluginOptions[id],
        // The keychain may ask the user to unlock it.
        readSecret: async (key) => (isOn ? pluginSecrets.get(id, key) : null),
      },
      json,
      own,
    )
    const first = plugins.find((other) => other.name === plugin?.name)
    if (isOn && first) own.push({ file: root, kind: 'overridden', detail: first.root })
    else if (isOn && plugin) {
      if (plugin.hooks.length + plugin.mcpServers.length > 0)
        await makePrivateFolder(dataFolder).catch(logged('make a plugin’s data folder'))
      for (const { title } of plugin.options.filter(({ isRequired, isSet }) => isRequired && !isSet))
        own.push({ file: root, kind: 'no-option', detail: title })
      plugins.push(plugin)
    }
    problems.push(...own.filter(({ kind }) => isOn || (isWanted && kind === 'forbidden')))
    const view = describe(id, plugin)
    const address = !view.marketplace && source?.url ? [source.url, source.ref ?? []].flat().join('#') : null
    const isFixed = by === 'flag' || limit !== null || isImposed(setting?.scope)
    installed.push({
      plugin,
      view: { ...view, folder: root, isOn, isFixed, isAdded: by === 'added', address, problems: own },
    })
  }
  for (const { id, isOn, scope, file } of chosen) {
    // Claude Code lists its own parts as plugins too.
    if (!isOn || id.endsWith('@builtin') || all.some((found) => found.id === id)) continue
    const problem: ExtensionProblem = { file, kind: 'not-installed', detail: id }
    problems.push(problem)
    installed.push({
      plugin: null,
      view: { ...describe(id, null), isFixed: isImposed(scope), problems: [problem] },
    })
  }
  return { plugins, installed }
}
