import { randomBytes } from 'node:crypto'
import { readdir, rm } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import { errorMessage, CommandError } from '#contract/errors'
import { cloneLatest } from '../../git/remotes'
import { isInside } from '../../system/fs/paths'
import { makePrivateFolder } from '../../system/fs/private-files'
import type { StoragePaths } from '../../system/storage/paths'
import { VersionedJsonFile } from '../../system/storage/versioned-json'
import type { Environment } from '../../system/shell/variables'
import { absolutePath } from '../../system/fs/real-path'
import { JsonFiles } from '../json-files'
import { MANIFEST } from './plugin'

const CLONE_MS = 120_000
export const GIT_ADDRESS = /^((https?|ssh|git|file):\/\/|[\w.-]+@[\w.-]+:)\S+$/
const PARTS = ['.claude-plugin', 'skills', 'commands', 'agents', 'hooks', '.mcp.json', '.lsp.json']

const addedSchema = z.object({
  name: z.string(),
  root: z.string(),
  source: z.string(),
  entry: z.record(z.string(), z.unknown()).optional(),
})
export const addedPluginsSchema = z.object({ version: z.literal(1), plugins: z.array(addedSchema) })
type Added = z.infer<typeof addedSchema>

export const marketplaceSchema = z.object({
  plugins: z.array(z.looseObject({ name: z.string(), source: z.unknown().optional() })),
})
export const MARKETPLACE = path.join('.claude-plugin', 'marketplace.json')

export function addedPluginId(name: string): string {
  return `${name}@coppice`
}

/** For a marketplace, these are the plugins inside the marketplace's own folder. */
async function findPlugins(folder: string, source: string): Promise<Added[]> {
  const names = await readdir(folder).catch(() => null)
  if (!names?.some((name) => PARTS.includes(name))) throw new CommandError('not-a-plugin', source)
  const json = new JsonFiles()
  const manifest = await json.read(path.join(folder, MANIFEST), [])
  const listed = manifest
    ? undefined
    : marketplaceSchema.safeParse(await json.read(path.join(folder, MARKETPLACE), [])).data?.plugins
  const name = typeof manifest?.name === 'string' ? manifest.name : path.basename(source, '.git')
  const found = listed?.flatMap((entry) =>
    typeof entry.source === 'string' && isInside(folder, path.resolve(folder, entry.source))
      ? { name: entry.name, root: path.resolve(folder, entry.source), source, entry }
      : [],
  )
  if (found?.length === 0) throw new CommandError('not-a-plugin', source)
  return found ?? [{ name, root: folder, source }]
}

/** The plugins that the user has added in Coppice. A folder is used where it is, and a git address is cloned. */
export class AddedPlugins {
  readonly #stored: VersionedJsonFile<z.infer<typeof addedPluginsSchema>>
  readonly #clones: string

  constructor(
    storage: StoragePaths,
    private readonly environment: () => Promise<Environment>,
    onSetAside: (file: string) => void,
  ) {
    this.#stored = new VersionedJsonFile({
      file: storage.own('plugins.json'),
      schema: addedPluginsSchema,
      empty: { version: 1, plugins: [] },
      onSetAside,
    })
    this.#clones = storage.own('plugins')
  }

  async list(): Promise<Added[]> {
    return (await this.#stored.read()).plugins
  }

  /** Adding a source again brings its plugins up to date. */
  async add(typed: string, cwd: string): Promise<void> {
    const isGit = GIT_ADDRESS.test(typed)
    const source = isGit ? typed.replace(/^(https?:\/\/)[^/]*@/, '$1') : absolutePath(cwd, typed)
    const folder = isGit ? path.join(this.#clones, randomBytes(6).toString('hex')) : source
    try {
      if (isGit) await this.#clone(typed, folder)
      const found = await findPlugins(folder, source)
      const clash = (await this.list()).find(
        (old) => old.source !== source && found.some(({ name }) => name === old.name),
      )
      if (clash) throw new CommandError('name-taken', clash.name)
      await this.#change((plugins) => [...plugins.filter((old) => old.source !== source), ...found])
    } catch (error) {
      // Where only removing the earlier clone has failed, the new one is in use.
      if (isGit && !(await this.list()).some(({ root }) => isInside(folder, root)))
        await rm(folder, { recursive: true, force: true })
      throw error
    }
  }

  remove(id: string): Promise<void> {
    return this.#change((plugins) => plugins.filter(({ name }) => addedPluginId(name) !== id))
  }

  async #clone(address: string, folder: string): Promise<void> {
    await makePrivateFolder(this.#clones)
    const git = { folder: this.#clones, environment: this.environment, timeLimitMs: CLONE_MS }
    await cloneLatest(git, address, folder).catch((error: unknown) => {
      throw new CommandError('git-failed', errorMessage(error).replace(/(:\/\/)[^\s/]*@/g, '$1'))
    })
  }

  /** A clone is deleted when its last plugin is removed. */
  async #change(change: (plugins: Added[]) => Added[]): Promise<void> {
    const listClones = (plugins: Added[]): string[] =>
      plugins.flatMap(
        ({ root }) =>
          (isInside(this.#clones, root) && path.relative(this.#clones, root).split(path.sep)[0]) || [],
      )
    const before = listClones(await this.list())
    const after = listClones(
      (await this.#stored.update(({ plugins }) => ({ version: 1, plugins: change(plugins) }))).plugins,
    )
    for (const name of before.filter((one) => !after.includes(one)))
      await rm(path.join(this.#clones, name), { recursive: true, force: true })
  }
}
