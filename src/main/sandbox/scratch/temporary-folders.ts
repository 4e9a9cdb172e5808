import { chmod, mkdir, mkdtemp, readdir, readFile, realpath, rm } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { z } from 'zod'
import { isMissing } from '../../system/errors'
import { isInside } from '../../system/fs/paths'
import { writePrivateFile } from '../../system/fs/private-files'
import { tryLstat } from '../../system/fs/probe'
import { logError, logged, loggedUnlessMissing } from '../../system/log'
import { identify, isAlive, processIdentitySchema } from '../../system/process/process-identity'
import { SLASH_TMP } from './scratch-view'

const FOLDER_PREFIX = 'coppice-sandbox-'
const SCRATCH_PREFIX = 'coppice-tmp-'
const COPY_PREFIX = 'coppice-copy-'

const recordSchema = z.object({
  version: z.literal(1),
  owner: processIdentitySchema,
  folder: z
    .string()
    .refine((folder) =>
      [FOLDER_PREFIX, SCRATCH_PREFIX, COPY_PREFIX].some((prefix) => path.basename(folder).startsWith(prefix)),
    ),
})

export interface SessionFolders {
  top: string
  /** `TMPDIR` and `/tmp` for a program that has no session's scratch space, such as a language server. */
  temporary: string
  sockets: string
}

/** The path of a Unix socket has at most 104 bytes, and programs put theirs in folders of their own. */
const MAX_BASE_LENGTH = 18

/** Best first. On Linux, a folder under `/tmp` would need a mount point in the scratch space. */
function baseFolders(): string[] {
  const usual = os.tmpdir()
  if (process.platform === 'win32') return [usual]
  const isFit = usual.length <= MAX_BASE_LENGTH && !isInside(SLASH_TMP, usual)
  return [...(isFit ? [usual] : []), ...(process.platform === 'linux' ? ['/var/tmp'] : []), SLASH_TMP, usual]
}

/** The system may clear out old folders, and another user could then make one of the same name. */
export async function isOwnFolder(folder: string): Promise<boolean> {
  const entry = await tryLstat(folder)
  return entry?.isDirectory() === true && entry.uid === (process.getuid?.() ?? entry.uid)
}

/** All of a user's folders share one parent, so that the sandbox can hide those of other sessions at once. */
async function makeTemporaryFolder(prefix: string): Promise<string> {
  let failure: unknown
  for (const base of baseFolders()) {
    try {
      const parent = path.join(base, `coppice-${process.getuid?.() ?? 'user'}`)
      await mkdir(parent, { recursive: true, mode: 0o700 })
      if (!(await isOwnFolder(parent))) throw new Error(`${parent} belongs to another user`)
      return await realpath(await mkdtemp(path.join(parent, prefix)))
    } catch (error) {
      failure = error
    }
  }
  throw failure
}

/** The sessions' private folders, with a record on disk in case the app dies before it removes them. */
export class TemporaryFolders {
  readonly #made = new Set<string>()
  #swept: Promise<void> | undefined

  constructor(private readonly records: string) {}

  /** The folders lie in the system's temporary folder, because the path of a socket must be short. */
  async make(): Promise<SessionFolders> {
    const top = await this.#makeRecorded(FOLDER_PREFIX)
    const [temporary, sockets] = [path.join(top, 'tmp'), path.join(top, 'net')]
    await Promise.all([mkdir(temporary, 0o700), mkdir(sockets, 0o700)])
    return { top, temporary, sockets }
  }

  makeScratch(): Promise<string> {
    return this.#makeRecorded(SCRATCH_PREFIX)
  }

  makeForCopy(): Promise<string> {
    return this.#makeRecorded(COPY_PREFIX)
  }

  /** Never rejects: the record stays, and a later sweep tries again. */
  async remove(top: string): Promise<void> {
    const removeAll = (): Promise<void> => rm(top, { recursive: true, force: true })
    this.#made.delete(top)
    await removeAll()
      .catch(() => unlock(top).then(removeAll))
      .then(() => rm(this.#recordFile(top), { force: true }))
      .catch(logged('remove a temporary folder'))
  }

  async close(): Promise<void> {
    await Promise.all([this.#swept, ...[...this.#made].map((top) => this.remove(top))])
  }

  async #makeRecorded(prefix: string): Promise<string> {
    this.#swept ??= this.#sweep()
    const top = await makeTemporaryFolder(prefix)
    this.#made.add(top)
    const record = { version: 1, owner: await identify(process.pid), folder: top }
    // A full disk must not stop commands: a command may be needed to free space.
    await writePrivateFile(this.#recordFile(top), `${JSON.stringify(record)}\n`).catch(
      logged('record a temporary folder'),
    )
    return top
  }

  #recordFile(top: string): string {
    return path.join(this.records, `${path.basename(top)}.json`)
  }

  async #sweep(): Promise<void> {
    const names = await readdir(this.records).catch(loggedUnlessMissing('list temporary folders'))
    for (const name of names ?? []) {
      try {
        const text = await readFile(path.join(this.records, name), 'utf8')
        const { owner, folder } = recordSchema.parse(JSON.parse(text))
        if (!(await isAlive(owner))) await this.remove(folder)
      } catch (error) {
        // Nothing is removed for a damaged record, or for a record from a newer version.
        if (!isMissing(error)) logError(`read the record ${name}`, error)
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
