import path from 'node:path'
import { z } from 'zod'
import type { ExtensionProblem } from '#contract/extensions'
import { isRecord } from '#contract/json'
import type { MarketplaceView } from '#contract/plugins'
import { type MarketplaceSource, marketplaceSourceSchema } from '../../settings/extension-settings'
import { isFromProject } from '../../settings/places'
import type { Settings } from '../../settings/settings'
import { absolutePath } from '../../system/fs/real-path'
import { firstBy } from '../definitions'
import type { JsonFiles } from '../json-files'
import { isSameSource } from './sources'

export const MARKETPLACE = path.join('.claude-plugin', 'marketplace.json')
/** A name becomes part of a plugin's id. */
export const nameSchema = z.string().regex(/^[^\s@/\\\p{C}]{1,100}$/u)

const entrySchema = z.looseObject({ name: nameSchema, source: z.unknown().optional() })
export type Entry = z.infer<typeof entrySchema>
const knownSchema = z.object({
  source: marketplaceSourceSchema.loose(),
  installLocation: z.string().optional(),
})

const OFFICIAL: Marketplace = {
  name: 'claude-plugins-official',
  source: { source: 'github', repo: 'anthropics/claude-plugins-official' },
  origin: 'suggested',
}

export interface Marketplace extends Pick<MarketplaceView, 'name' | 'origin'> {
  /** The settings may also give `headers` for an address, or the `plugins` themselves. */
  source: MarketplaceSource & { headers?: unknown; plugins?: unknown }
  /** What has been downloaded: a repository's files, or the one file at an address. */
  copy?: string
}

export interface Catalogue {
  name: string | undefined
  entries: Entry[]
  /** The folder of the entries that lie inside the marketplace. `null` for a marketplace that is only a list. */
  root: string | null
  /** Where an entry's source is only a name, it lies in this folder of `root`. */
  pluginRoot: string
}

export function isRemote({ source }: MarketplaceSource): boolean {
  return ['github', 'git', 'url'].includes(source)
}

function locate({
  source,
  copy,
}: Pick<Marketplace, 'source' | 'copy'>): { file: string; root: string | null } | null {
  if (isRemote(source)) {
    if (!copy) return null
    if (source.source === 'url') return { file: copy, root: null }
    return { file: path.join(copy, path.join('/', source.path ?? MARKETPLACE)), root: copy }
  }
  if (!source.path) return null
  if (source.source === 'directory') return { file: path.join(source.path, MARKETPLACE), root: source.path }
  return { file: source.path, root: path.dirname(source.path).replace(/[\\/]\.claude-plugin$/, '') }
}

/** `null` where the list is missing or broken. An entry that cannot be used is reported, and the others count. */
export async function readCatalogue(
  marketplace: Pick<Marketplace, 'source' | 'copy'>,
  json: JsonFiles,
  problems: ExtensionProblem[],
): Promise<Catalogue | null> {
  const { file = 'extraKnownMarketplaces', root = null } = locate(marketplace) ?? {}
  const isInline = marketplace.source.source === 'settings'
  const list = isInline ? marketplace.source : path.isAbsolute(file) && (await json.read(file, problems))
  if (!list) return null
  const { name, plugins, metadata }: Record<string, unknown> = { ...list }
  if (!Array.isArray(plugins)) {
    problems.push({ file, kind: 'missing', detail: 'plugins' })
    return null
  }
  const entries = plugins.flatMap((written, index) => {
    const entry = entrySchema.safeParse(written).data
    if (!entry) problems.push({ file, kind: 'value', detail: `plugins.${index}.name` })
    return entry ?? []
  })
  const pluginRoot = isRecord(metadata) && typeof metadata.pluginRoot === 'string' ? metadata.pluginRoot : '.'
  return {
    name: nameSchema.safeParse(name).data,
    entries: firstBy(entries, (one) => one.name),
    root,
    pluginRoot,
  }
}

/** The marketplaces that CSC or Claude Code keeps in one home folder. Their files are only read. */
export async function listImported(
  home: string,
  json: JsonFiles,
  problems: ExtensionProblem[],
): Promise<Marketplace[]> {
  const known = await json.read(path.join(home, 'plugins', 'known_marketplaces.json'), problems)
  return Object.entries(known ?? {}).flatMap(([name, value]) => {
    const { source, installLocation } = knownSchema.safeParse(value).data ?? {}
    const copy = installLocation ?? path.join(home, 'plugins', 'marketplaces', path.basename(name))
    return source ? { name, source, origin: 'imported' as const, copy } : []
  })
}

interface MarketplaceSources {
  added: readonly (Omit<Marketplace, 'origin'> & { isCache?: boolean })[]
  settings: Settings
  /** The project folder, and the user's. A relative path in the settings starts at one of them. */
  origin: string
  userHome: string
  json: JsonFiles
}

/** Where names clash, the user's own choice comes first. The settings hold a project's only once they are trusted. */
export async function listMarketplaces(
  { added, settings, origin, userHome, json }: MarketplaceSources,
  problems: ExtensionProblem[],
): Promise<Marketplace[]> {
  const imported = await Promise.all(
    settings.instructions.homes.map((home) => listImported(home, json, problems)),
  )
  const declared = settings.extensions.marketplaces.flatMap(({ name, value, place }): Marketplace[] => {
    const source = knownSchema.safeParse(value).data?.source
    if (!source) problems.push({ file: place.file, kind: 'value', detail: `extraKnownMarketplaces.${name}` })
    if (source?.path && !isRemote(source))
      source.path = absolutePath(isFromProject(place) ? origin : userHome, source.path)
    return source ? [{ name, source, origin: 'settings' }] : []
  })
  const others: Marketplace[] = [...imported.flat(), ...declared, OFFICIAL]
  const cached = others.map((other) => {
    const { copy = other.copy } =
      added.find(
        ({ name, source }) =>
          name === other.name &&
          isSameSource(source, other.source) &&
          source.ref === other.source.ref &&
          source.path === other.source.path,
      ) ?? {}
    return { ...other, copy }
  })
  const own = added
    .filter(({ isCache }) => !isCache)
    .map(({ name, source, copy }): Marketplace => {
      // Headers may hold keys, so Coppice does not store them.
      const { headers } =
        others.find((one) => one.name === name && isSameSource(one.source, source))?.source ?? {}
      return { name, source: { ...source, headers }, copy, origin: 'added' }
    })
  return firstBy([...own, ...cached], ({ name }) => name)
}
