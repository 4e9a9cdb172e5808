import { randomBytes } from 'node:crypto'
import { rm, stat, utimes } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import { marketplaceSourceSchema } from '../../settings/extension-settings'
import { isInside } from '../../system/fs/paths'
import { makePrivateFolder } from '../../system/fs/private-files'
import { tryReaddir } from '../../system/fs/probe'
import { logged } from '../../system/log'
import type { StoragePaths } from '../../system/storage/paths'
import { VersionedJsonFile } from '../../system/storage/versioned-json'

/** A turn or another process may still use a plugin's earlier version, or be downloading a new one. */
const UNUSED_FOLDER_MS = 24 * 60 * 60_000

const addedSchema = z.object({
  name: z.string(),
  root: z.string(),
  source: z.string(),
  entry: z.record(z.string(), z.unknown()).optional(),
  /** Where it was installed from. Absent for a plugin that was added by its own folder or address. */
  marketplace: z.object({ name: z.string(), source: marketplaceSourceSchema }).optional(),
  /** A hash of its files and its entry. */
  digest: z.string().optional(),
  /** What the download had to leave out. */
  leftOut: z.array(z.string()).optional(),
})
export const addedPluginsSchema = z.object({
  version: z.literal(1),
  plugins: z.array(addedSchema),
  marketplaces: z
    .array(
      z.object({
        name: z.string(),
        source: marketplaceSourceSchema,
        copy: z.string().optional(),
        /** Only the download of a marketplace that the settings or another program name. */
        isCache: z.boolean().optional(),
      }),
    )
    .default([]),
})
export type Added = z.infer<typeof addedSchema>
type Stored = z.infer<typeof addedPluginsSchema>

export function addedPluginId({ name, marketplace }: Added): string {
  return `${name}@${marketplace?.name ?? 'coppice'}`
}

/** The plugins and marketplaces that the user has added in Coppice, and the folders of their downloads. */
export class AddedPlugins {
  readonly file: string
  readonly #stored: VersionedJsonFile<Stored>
  readonly #downloads: string

  constructor(storage: StoragePaths, onSetAside: (file: string) => void) {
    this.file = storage.own('plugins.json')
    this.#stored = new VersionedJsonFile({
      file: this.file,
      schema: addedPluginsSchema,
      empty: { version: 1, plugins: [], marketplaces: [] },
      onSetAside,
    })
    this.#downloads = storage.own('plugins')
  }

  read(): Promise<Stored> {
    return this.#stored.read()
  }

  /** A download is deleted when the last thing in it is removed. With `later`, that waits for a day. */
  async change(change: (stored: Stored) => Partial<Stored>, when: 'now' | 'later' = 'now'): Promise<void> {
    const before = this.#listUsed(await this.read())
    const after = this.#listUsed(await this.#stored.update((stored) => ({ ...stored, ...change(stored) })))
    for (const folder of before.filter((one) => !after.includes(one))) {
      if (when === 'now') await this.deleteUnused(folder)
      else await utimes(folder, new Date(), new Date()).catch(logged('mark a plugin’s earlier version'))
    }
  }

  /** An empty folder for a download. Those that have long been unused are deleted. */
  async makeFolder(): Promise<string> {
    for (const { name } of await tryReaddir(this.#downloads)) {
      const old = path.join(this.#downloads, name)
      const changedAt = (await stat(old).catch(() => null))?.mtimeMs ?? Date.now()
      if (changedAt < Date.now() - UNUSED_FOLDER_MS) await this.deleteUnused(old)
    }
    const folder = path.join(this.#downloads, randomBytes(6).toString('hex'))
    await makePrivateFolder(folder)
    return folder
  }

  async deleteUnused(folder: string): Promise<void> {
    if (this.#listUsed(await this.read()).includes(folder)) return
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(logged('delete a download'))
  }

  #listUsed({ plugins, marketplaces }: Stored): string[] {
    return [...plugins.map(({ root }) => root), ...marketplaces.flatMap(({ copy }) => copy ?? [])].flatMap(
      (used) => {
        const name =
          isInside(this.#downloads, used) && path.relative(this.#downloads, used).split(path.sep)[0]
        return name ? path.join(this.#downloads, name) : []
      },
    )
  }
}
