import { z } from 'zod'
import { foldersUpToRepository } from '../git/repository'
import { afterMoves, type Move } from '../system/fs/moves'
import { VersionedJsonFile } from '../system/storage/versioned-json'
import { FileCache } from './settings-file'

const approvalsSchema = z.object({
  path: z.string(),
  items: z.array(z.string()),
  firstPath: z.string().optional(),
})
const trustSchema = z.object({
  version: z.literal(1),
  folders: z.array(z.object({ path: z.string() })),
  /** Apart from `folders`, because saving a rule approves that rule and not the folder. */
  approved: z.array(approvalsSchema).optional(),
})
type StoredTrust = z.infer<typeof trustSchema>

export interface FolderTrust {
  isTrusted: boolean
  /** The ids of the items in the folder's own files that the user has approved. */
  items: readonly string[]
  /** Where a folder that has moved was when its items got their ids. */
  firstPath?: string
}

/** The folders that the user has trusted, by real path. The file is outside every project. */
export class TrustStore {
  readonly #stored: VersionedJsonFile<StoredTrust>
  readonly #cache = new FileCache<StoredTrust>()

  constructor(
    readonly file: string,
    onSetAside: (file: string) => void,
  ) {
    this.#stored = new VersionedJsonFile({
      file,
      schema: trustSchema,
      empty: { version: 1, folders: [] },
      onSetAside,
    })
  }

  /** Trust reaches the subfolders of a repository, but not another repository nested in it. Items apply to one folder. */
  async read(root: string): Promise<FolderTrust> {
    const candidates = (await foldersUpToRepository(root)) ?? [root]
    const stored = await this.#cache.get(this.file, () => this.#stored.read())
    const { items, firstPath } = findApprovals(stored, root)
    return { isTrusted: stored.folders.some((folder) => candidates.includes(folder.path)), items, firstPath }
  }

  async isTrusted(root: string): Promise<boolean> {
    return (await this.read(root)).isTrusted
  }

  async trust(root: string): Promise<void> {
    await this.#stored.update((stored) => ({
      ...stored,
      folders: [...stored.folders.filter((folder) => folder.path !== root), { path: root }],
    }))
  }

  async approve(root: string, items: readonly string[]): Promise<void> {
    if (items.length === 0) return
    await this.#stored.update((stored) => withItems(stored, root, (before) => [...before, ...items]))
  }

  async withdraw(root: string, items: readonly string[]): Promise<void> {
    if (items.length === 0) return
    const keep = (before: string[]): string[] => before.filter((item) => !items.includes(item))
    await this.#stored.update((stored) => withItems(stored, root, keep))
  }

  async move(moves: readonly Move[]): Promise<void> {
    await this.#stored.update((stored) => ({
      ...stored,
      folders: stored.folders.map(({ path }) => ({ path: afterMoves(moves, path) })),
      approved: stored.approved?.map((folder) => {
        const path = afterMoves(moves, folder.path)
        return path === folder.path ? folder : { firstPath: folder.path, ...folder, path }
      }),
    }))
  }
}

function findApprovals({ approved }: StoredTrust, root: string): z.infer<typeof approvalsSchema> {
  return approved?.find((folder) => folder.path === root) ?? { path: root, items: [] }
}

function withItems(stored: StoredTrust, root: string, change: (items: string[]) => string[]): StoredTrust {
  const own = findApprovals(stored, root)
  const items = [...new Set(change(own.items))]
  const approved = (stored.approved ?? []).filter((folder) => folder.path !== root)
  if (items.length > 0) approved.push({ ...own, items })
  return { ...stored, approved: approved.length > 0 ? approved : undefined }
}
