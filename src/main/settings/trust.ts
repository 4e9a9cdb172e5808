import { z } from 'zod'
import { foldersUpToRepository } from '../git/repository'
import { StoredJson } from '../system/stored-json'

const trustSchema = z.object({ version: z.literal(1), folders: z.array(z.object({ path: z.string() })) })

/** The folders that the user has trusted, by real path. It is kept outside every project. */
export class TrustStore {
  readonly #stored: StoredJson<z.infer<typeof trustSchema>>

  constructor(file: string, onSetAside: (file: string) => void) {
    this.#stored = new StoredJson({
      file,
      schema: trustSchema,
      empty: { version: 1, folders: [] },
      onSetAside,
    })
  }

  /** Trust reaches the subfolders of a repository, but not another repository nested in it. */
  async isTrusted(root: string): Promise<boolean> {
    const candidates = (await foldersUpToRepository(root)) ?? [root]
    const { folders } = await this.#stored.read()
    return folders.some((folder) => candidates.includes(folder.path))
  }

  async trust(root: string): Promise<void> {
    await this.#stored.update((stored) => ({
      ...stored,
      folders: [...stored.folders.filter((folder) => folder.path !== root), { path: root }],
    }))
  }
}
