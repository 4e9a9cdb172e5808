import { chmod, mkdir, mkdtemp, readdir, readFile, realpath, rm } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { z } from 'zod'
import { writePrivateFile } from '../../system/private-files'
import { identify, isAlive, processIdentitySchema } from '../../system/process-identity'

const FOLDER_PREFIX = 'coppice-sandbox-'

const recordSchema = z.object({
  version: z.literal(1),
  owner: processIdentitySchema,
  folder: z.string().refine((folder) => path.basename(folder).startsWith(FOLDER_PREFIX)),
})

export interface SessionFolders {
  top: string
  /** `TMPDIR`. It has the same path inside and outside. */
  temporary: string
  /** What commands see as `/tmp`. */
  slashTmp: string
  sockets: string
}

/** The sessions' private folders, with a record on disk in case the app dies before it removes them. */
export class TemporaryFolders {
  readonly #records: string
  readonly #made = new Set<string>()
  #swept: Promise<void> | undefined

  constructor(records: string) {
    this.#records = records
  }

  /** They lie in the system's temporary folder, because the path of a socket must be short. */
  async make(): Promise<SessionFolders> {
    this.#swept ??= this.#sweep()
    const top = await realpath(await mkdtemp(path.join(os.tmpdir(), FOLDER_PREFIX)))
    this.#made.add(top)
    const record = { version: 1, owner: await identify(process.pid), folder: top }
    // A full disk must not keep commands from running: one of them may be the cure.
    await writePrivateFile(this.#recordOf(top), `${JSON.stringify(record)}\n`).catch(() => {})
    const inside = {
      temporary: path.join(top, 'tmp'),
      slashTmp: path.join(top, 'slash-tmp'),
      sockets: path.join(top, 'net'),
    }
    await Promise.all(Object.values(inside).map((folder) => mkdir(folder, 0o700)))
    return { top, ...inside }
  }

  /** Never rejects: the record stays, and a later sweep tries again. */
  async remove(top: string): Promise<void> {
    const removeAll = (): Promise<void> => rm(top, { recursive: true, force: true })
    this.#made.delete(top)
    await removeAll()
      .catch(() => unlock(top).then(removeAll))
      .then(() => rm(this.#recordOf(top), { force: true }))
      .catch(() => {})
  }

  async close(): Promise<void> {
    await Promise.all([this.#swept, ...[...this.#made].map((top) => this.remove(top))])
  }

  #recordOf(top: string): string {
    return path.join(this.#records, `${path.basename(top)}.json`)
  }

  async #sweep(): Promise<void> {
    for (const name of await readdir(this.#records).catch((): string[] => [])) {
      try {
        const text = await readFile(path.join(this.#records, name), 'utf8')
        const { owner, folder } = recordSchema.parse(JSON.parse(text))
        if (!(await isAlive(owner))) await this.remove(folder)
      } catch {
        // A damaged record, or one from a newer version, is no ground for removing anything.
      }
    }
  }
}

/** Some tools, such as Go, leave read-only folders. */
async function unlock(folder: string): Promise<void> {
  await chmod(folder, 0o700)
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlock(path.join(folder, entry.name))
  }
}
