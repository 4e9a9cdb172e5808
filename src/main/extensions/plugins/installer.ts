import { readdir } from 'node:fs/promises'
import path from 'node:path'
import { CommandError, errorMessage } from '#contract/errors'
import type { ExtensionProblem } from '#contract/extensions'
import type { PluginActivity } from '#contract/plugins'
import { describeExtensionProblem } from '#contract/problem-text'
import { type MarketplaceSource, marketplaceSourceSchema } from '../../settings/extension-settings'
import { isInside } from '../../system/fs/paths'
import { sha256 } from '../../system/storage/blobs'
import { JsonFiles } from '../json-files'
import { type Added, addedPluginId, type AddedPlugins } from './added'
import {
  copyRepository,
  type DownloadServices,
  describeEntrySource,
  downloadMarketplace,
  downloadPlugin,
  type Job,
} from './download'
import { type Catalogue, isRemote, type Marketplace, nameSchema, readCatalogue } from './marketplaces'
import { MANIFEST } from './plugin'
import { describeSource, isSameSource, toRevision, withoutLogin } from './sources'

const PARTS = [
  '.claude-plugin',
  'skills',
  'commands',
  'agents',
  'hooks',
  '.mcp.json',
  '.lsp.json',
  'SKILL.md',
]
/** These stand for plugins of no marketplace in an id. */
const RESERVED_NAMES = ['coppice', 'inline']

/** The project that has asked for a download. */
export interface Requester {
  /** Aborts when the project closes. */
  signal: AbortSignal
  onActivity: () => void
}

/** For a marketplace, these are the plugins inside the marketplace's own folder. */
async function findPlugins(folder: string, source: string): Promise<Added[]> {
  const names = await readdir(folder).catch(() => null)
  if (!names?.some((name) => PARTS.includes(name))) throw new CommandError('not-a-plugin', source)
  const json = new JsonFiles()
  const manifest = await json.read(path.join(folder, MANIFEST), [])
  const catalogue = manifest
    ? null
    : await readCatalogue({ source: { source: 'directory', path: folder } }, json, [])
  const name = nameSchema.safeParse(manifest?.name).data ?? path.basename(source.replace(/#.*/, ''), '.git')
  const found = catalogue?.entries.flatMap((entry) =>
    typeof entry.source === 'string' && isInside(folder, path.resolve(folder, entry.source))
      ? { name: entry.name, root: path.resolve(folder, entry.source), source, entry }
      : [],
  )
  if (found?.length === 0) throw new CommandError('not-a-plugin', source)
  return found ?? [{ name, root: folder, source }]
}

/** Without a login or headers. */
function toStored(source: Marketplace['source']): MarketplaceSource {
  return marketplaceSourceSchema.parse({ ...source, url: source.url && withoutLogin(source.url) })
}

/** Adds marketplaces and plugins, one download at a time. A download that fails or is stopped changes nothing. */
export class PluginInstaller {
  activity: PluginActivity | null = null
  #running: { controller: AbortController; ended: Promise<unknown> } | null = null
  /** Downloaded for a preview. */
  #previewed: Added | null = null

  constructor(
    private readonly added: AddedPlugins,
    private readonly services: DownloadServices,
  ) {}

  /** A folder is used where it is. Adding a source again brings its plugins up to date. */
  addPlugin(source: MarketplaceSource, requester: Requester): Promise<void> {
    return this.#run(requester, async (job) =>
      this.#addPlugins(source, await downloadMarketplace(source, job), job),
    )
  }

  /** Gives the marketplace's name, or `null` where the source was a plugin. */
  addMarketplace(
    source: MarketplaceSource,
    known: readonly Marketplace[],
    requester: Requester,
  ): Promise<string | null> {
    return this.#run(requester, async (job) => {
      const copy = await downloadMarketplace(source, job)
      const catalogue = await this.#readCatalogue({ source, copy })
      if (!catalogue) {
        await this.#addPlugins(source, copy, job).catch((error: unknown) => {
          if (!(error instanceof CommandError) || error.code !== 'not-a-plugin') throw error
          throw new CommandError('not-a-marketplace', error.detail)
        })
        return null
      }
      const { name } = catalogue
      if (!name) throw new CommandError('not-a-marketplace', `${describeSource(source)}: name`)
      const isTaken = known.some(
        (one) => one.name === name && one.origin !== 'suggested' && !isSameSource(one.source, source),
      )
      if (isTaken || RESERVED_NAMES.includes(name)) throw new CommandError('name-taken', name)
      await this.#saveMarketplace({ name, source, copy, origin: 'added' })
      return name
    })
  }

  /** Coppice keeps a copy of its own, also of another program's marketplace. */
  async refresh(marketplace: Marketplace, requester: Requester): Promise<void> {
    await this.#run(requester, (job) => this.#refresh(marketplace, job))
  }

  /** Downloads a plugin, and holds it until `install`, `cancel` or the next download. */
  preview(name: string, marketplace: Marketplace, isUpdate: boolean, requester: Requester): Promise<Added> {
    return this.#run(requester, async (job) => {
      // An update would hand the plugin's secrets and its switch to whoever has taken the marketplace's name.
      const before = (await this.added.read()).plugins.find(
        (one) => addedPluginId(one) === `${name}@${marketplace.name}`,
      )?.marketplace
      if (before && !isSameSource(before.source, marketplace.source))
        throw new CommandError('plugin-from-elsewhere', describeSource(before.source))
      const stored = isUpdate ? null : await readCatalogue(marketplace, new JsonFiles(), [])
      const isListed = stored?.entries.some((one) => one.name === name)
      const catalogue = stored && isListed ? stored : await this.#refresh(marketplace, job)
      const entry = catalogue.entries.find((one) => one.name === name)
      if (!entry) throw new CommandError('not-in-marketplace', `${name}@${marketplace.name}`)
      const { root, digest, leftOut } = await downloadPlugin(entry, catalogue, job)
      const own = typeof entry.source === 'string' ? `${describeSource(marketplace.source)} ` : ''
      return (this.#previewed = {
        name,
        root,
        source: own + describeEntrySource(entry.source),
        entry,
        marketplace: { name: marketplace.name, source: toStored(marketplace.source) },
        digest: sha256(JSON.stringify([digest, entry, leftOut])),
        leftOut,
      })
    })
  }

  /** `root` is the folder of the previewed plugin. */
  async install(root: string): Promise<Added> {
    const plugin = this.#previewed
    if (plugin?.root !== root) throw new CommandError('download-stopped', '')
    this.#previewed = null
    const others = (all: Added[]): Added[] =>
      all.filter((one) => addedPluginId(one) !== addedPluginId(plugin))
    await this.added.change(({ plugins }) => ({ plugins: [...others(plugins), plugin] }), 'later')
    return plugin
  }

  async cancel(): Promise<void> {
    this.#running?.controller.abort()
    await this.#running?.ended
    await this.#discardPreview()
  }

  async #discardPreview(): Promise<void> {
    const root = this.#previewed?.root
    this.#previewed = null
    if (root) await this.added.deleteUnused(root)
  }

  async #run<Value>(
    { signal: closing, onActivity }: Requester,
    work: (job: Job) => Promise<Value>,
  ): Promise<Value> {
    if (this.#running) throw new CommandError('download-running', '')
    const controller = new AbortController()
    const signal = AbortSignal.any([controller.signal, closing])
    const folders: string[] = []
    const job: Job = {
      ...this.services,
      signal,
      report: (step, subject) => {
        this.activity = { step, subject }
        onActivity()
      },
      makeFolder: async () => {
        const folder = await this.added.makeFolder()
        folders.push(folder)
        return folder
      },
    }
    const working = this.#discardPreview()
      .then(() => work(job))
      .catch((error: unknown) => {
        if (signal.aborted) throw new CommandError('download-stopped', '')
        throw error instanceof CommandError
          ? error
          : new CommandError('download-failed', withoutLogin(errorMessage(error)))
      })
      .finally(async () => {
        try {
          for (const folder of folders)
            if (folder !== this.#previewed?.root) await this.added.deleteUnused(folder)
        } finally {
          this.#running = this.activity = null
          onActivity()
        }
      })
    this.#running = { controller, ended: Promise.allSettled([working]) }
    return working
  }

  /** `null` where there is no list. Throws for a list that is broken. */
  async #readCatalogue(marketplace: Pick<Marketplace, 'source' | 'copy'>): Promise<Catalogue | null> {
    const problems: ExtensionProblem[] = []
    const catalogue = await readCatalogue(marketplace, new JsonFiles(), problems)
    const [problem] = problems
    if (catalogue || !problem) return catalogue
    throw new CommandError(
      'not-a-marketplace',
      describeExtensionProblem({ ...problem, file: describeSource(marketplace.source) }),
    )
  }

  async #refresh({ name, source, origin }: Marketplace, job: Job): Promise<Catalogue> {
    const copy = await downloadMarketplace(source, job)
    const catalogue = await this.#readCatalogue({ source, copy })
    if (!catalogue) throw new CommandError('not-a-marketplace', describeSource(source))
    if (isRemote(source)) await this.#saveMarketplace({ name, source, copy, origin })
    return catalogue
  }

  #saveMarketplace({ name, source, copy, origin }: Marketplace): Promise<void> {
    const saved = { name, source: toStored(source), copy, ...(origin !== 'added' && { isCache: true }) }
    return this.added.change(({ marketplaces }) => ({
      marketplaces: [...marketplaces.filter((one) => one.name !== name), saved],
    }))
  }

  async #addPlugins(from: MarketplaceSource, copy: string | undefined, job: Job): Promise<void> {
    const source = describeSource(
      from.repo ? { source: 'git', url: toRevision(from).address, ref: from.ref } : from,
    )
    const download = copy && from.source !== 'url' ? await copyRepository(copy, job) : null
    const found = (await findPlugins(download?.root ?? copy ?? source, source)).map((plugin) => ({
      ...plugin,
      leftOut: download?.leftOut,
    }))
    const isReplaced = (old: Added): boolean => !old.marketplace && old.source === source
    const clash = (await this.added.read()).plugins.find(
      (old) => !isReplaced(old) && found.some((one) => addedPluginId(one) === addedPluginId(old)),
    )
    if (clash) throw new CommandError('name-taken', clash.name)
    await this.added.change(
      ({ plugins }) => ({ plugins: [...plugins.filter((old) => !isReplaced(old)), ...found] }),
      'later',
    )
  }
}
