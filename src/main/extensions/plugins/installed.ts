import path from 'node:path'
import { z } from 'zod'
import type { ExtensionProblem, PluginView } from '#contract/extensions'
import { errorMessage } from '#contract/errors'
import { type Checkouts, isImposed } from '../../settings/places'
import { type MarketplaceSource, marketplaceSourceSchema } from '../../settings/extension-settings'
import type { ExtensionSettings, Settings } from '../../settings/settings'
import { makePrivateFolder } from '../../system/fs/private-files'
import { logged } from '../../system/log'
import type { StoragePaths } from '../../system/storage/paths'
import { firstBy } from '../definitions'
import type { JsonFiles } from '../json-files'
import { addedPluginId, type AddedPlugins, GIT_ADDRESS, MARKETPLACE, marketplaceSchema } from './added'
import { type Plugin, readPlugin } from './plugin'

const PARTS: PluginView['parts'] = ['skills', 'commands', 'agents', 'hooks', 'mcpServers', 'languageServers']

const installationSchema = z.object({ installPath: z.string(), projectPath: z.string().optional() })
const installedSchema = z.object({
  plugins: z.record(z.string(), z.union([z.array(installationSchema), installationSchema]).catch([])),
})

const knownSchema = z.object({ source: marketplaceSourceSchema })

interface PluginSources extends Checkouts {
  storage: StoragePaths
  settings: Settings
  json: JsonFiles
  added: AddedPlugins
  /** From `--plugin-dir`. */
  folders: readonly string[]
}

interface Found {
  id: string
  root: string
  by: 'flag' | 'added' | 'installed'
  /** The folder of the marketplace that it came from. */
  marketplace?: string
  entry?: Record<string, unknown>
  source?: MarketplaceSource
}

async function findInstalled(
  home: string,
  sources: PluginSources,
  problems: ExtensionProblem[],
): Promise<Found[]> {
  const { root, origin, json } = sources
  const installed = await json.read(path.join(home, 'plugins', 'installed_plugins.json'), problems)
  const listed = installedSchema.safeParse(installed).data?.plugins ?? {}
  const known = await json.read(path.join(home, 'plugins', 'known_marketplaces.json'), [])
  return Object.entries(listed).flatMap(([id, installations]) => {
    const fitting = [installations]
      .flat()
      .filter(({ projectPath }) => !projectPath || [root, origin].includes(path.resolve(projectPath)))
    const chosen = fitting.find(({ projectPath }) => projectPath) ?? fitting[0]
    const marketplace = path.join(home, 'plugins', 'marketplaces', path.basename(id.split('@')[1] ?? ''))
    const source = knownSchema.safeParse(known?.[path.basename(marketplace)]).data?.source
    return chosen ? { id, root: chosen.installPath, by: 'installed' as const, marketplace, source } : []
  })
}

/** Every plugin that is installed, and the parts of those that are on. */
export async function loadPlugins(
  sources: PluginSources,
  problems: ExtensionProblem[],
): Promise<{ plugins: Plugin[]; views: PluginView[] }> {
  const { storage, settings, json } = sources
  const added = (await sources.added.list().catch(logged('read the list of added plugins'))) ?? []
  const installed = settings.instructions.homes.map((home) => findInstalled(home, sources, problems))
  const all: Found[] = [
    ...sources.folders.map((root): Found => ({ id: `${path.basename(root)}@inline`, root, by: 'flag' })),
    ...added.map(({ name, root, entry, source }): Found => ({
      id: addedPluginId(name),
      root,
      entry,
      source: GIT_ADDRESS.test(source)
        ? { source: 'git', url: source }
        : { source: 'directory', path: source },
      by: 'added',
    })),
    ...(await Promise.all(installed)).flat(),
  ]
  const plugins: Plugin[] = []
  const views: PluginView[] = []
  for (const { id, root, by, marketplace, ...found } of firstBy(all, ({ id }) => id)) {
    const setting = settings.extensions.plugins.find((one) => one.id === id)
    const isWanted = by === 'flag' || setting?.isOn === true
    const limit = by === 'flag' ? null : findMarketplaceLimit(found.source, settings.extensions)
    if (isWanted && limit) problems.push({ file: root, kind: 'forbidden', detail: `${id} (${limit})` })
    const isOn = isWanted && !limit
    const name = id.split('@')[0] ?? id
    const listing =
      marketplace &&
      marketplaceSchema.safeParse(await json.read(path.join(marketplace, MARKETPLACE), [])).data
    const entry =
      found.entry ?? (listing ? listing.plugins.find((one) => one.name === name) : undefined) ?? {}
    const dataFolder = path.join(storage.home, 'plugins', 'data', id.replace(/[^\w-]/g, '-'))
    const plugin = await readPlugin(
      { root, name, dataFolder, entry, options: settings.extensions.pluginOptions[id] },
      json,
      isOn ? problems : [],
    )
    if (plugin && isOn && !plugins.some((other) => other.name === plugin.name)) {
      if (plugin.hooks.length + plugin.mcpServers.length > 0)
        await makePrivateFolder(dataFolder).catch(logged('make a plugin’s data folder'))
      plugins.push(plugin)
    }
    views.push({
      id,
      name: plugin?.name ?? name,
      description: plugin?.description ?? '',
      folder: root,
      isOn,
      isFixed: by === 'flag' || limit !== null || isImposed(setting?.scope),
      isAdded: by === 'added',
      parts: PARTS.filter((part) => plugin?.[part].length),
    })
  }
  return { plugins, views }
}

/** Gives the same text for each way to write one repository: `host/owner/name`, or a path. */
function normalizeAddress({ repo, url, path }: MarketplaceSource): string {
  const remote = repo ? `github.com/${repo}` : url?.replace(/^(\w+:\/\/)?([^/@]*@)?([^/:]*):?/, '$3/')
  if (remote === undefined) return path ?? ''
  return remote
    .toLowerCase()
    .replace(/\/+/g, '/')
    .replace(/(\.git)?\/?$/, '')
}

function matchesSource(listed: MarketplaceSource, source: MarketplaceSource): boolean {
  const [wanted, address] = [normalizeAddress(listed), normalizeAddress(source)]
  const isRemote = Boolean(source.repo ?? source.url)
  if (listed.hostPattern) return isRemote && new RegExp(listed.hostPattern).test(address.split('/')[0] ?? '')
  if (listed.pathPattern) return !isRemote && new RegExp(listed.pathPattern).test(address)
  if (listed.ref !== undefined && listed.ref !== source.ref) return false
  return wanted.endsWith('/*') ? address.startsWith(wanted.slice(0, -1)) : wanted !== '' && wanted === address
}

/** The setting that rules out a plugin's source, if one does. A source that is not known passes no list. */
function findMarketplaceLimit(
  source: MarketplaceSource | undefined,
  { allowedMarketplaces: allowed, blockedMarketplaces: blocked }: ExtensionSettings,
): string | null {
  try {
    if (blocked.some((one) => !source || matchesSource(one, source))) return 'blockedMarketplaces'
    const isAllowed = allowed?.some((one) => source && matchesSource(one, source)) ?? true
    return isAllowed ? null : 'strictKnownMarketplaces'
  } catch (error) {
    return errorMessage(error)
  }
}
