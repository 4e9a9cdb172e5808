import { chmod, stat } from 'node:fs/promises'
import { errorMessage } from '#contract/errors'
import { explainFileError } from './file-errors'
import { PERMISSION_BITS } from '../../system/storage/file-state'
import type { WorkspaceFiles } from './files'
import { deleteFile } from './replace-file'

/** A side is `null` where the file does not exist. */
interface FileWrite {
  path: string
  before: Buffer | null
  after: Buffer | null
  /** The file whose mode a new one gets. */
  modeFrom?: string
}

async function readMode(path: string): Promise<number> {
  return (await stat(path)).mode & PERMISSION_BITS
}

async function apply({ path, before, after }: FileWrite, files: WorkspaceFiles): Promise<void> {
  if (after && !before?.equals(after)) await files.write(path, before, after)
  else if (before && !after) await explainFileError(`delete ${path}`, deleteFile(path, before))
}

/** Makes all the writes. If one fails, the earlier writes are undone. */
export async function writeAll(writes: readonly FileWrite[], files: WorkspaceFiles): Promise<void> {
  const rollback: (() => Promise<void>)[] = []
  try {
    // Deleting comes last, so that a crash during a move leaves two copies rather than none.
    for (const write of writes.toSorted((a, b) => Number(!a.after) - Number(!b.after))) {
      const { path, before, after, modeFrom } = write
      const deletedMode = after ? null : await readMode(path)
      await apply(write, files)
      rollback.unshift(async () => {
        await apply({ path, before: after, after: before }, files)
        if (deletedMode !== null) await chmod(path, deletedMode)
      })
      if (modeFrom) await chmod(path, await readMode(modeFrom))
    }
  } catch (error) {
    if (rollback.length === 0) throw error
    const failures: string[] = []
    for (const step of rollback)
      await step().catch((failure: unknown) => failures.push(errorMessage(failure)))
    const outcome =
      failures.length > 0
        ? `Some files could not be put back, so check them: ${failures.join(' ')}`
        : 'The other files were put back, so nothing was changed.'
    throw new Error(`${errorMessage(error)} ${outcome}`, { cause: error })
  }
}
