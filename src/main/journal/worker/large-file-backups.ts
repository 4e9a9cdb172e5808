import { chmodSync, constants, copyFileSync, linkSync, lstatSync, renameSync, rmSync } from 'node:fs'
import path from 'node:path'
import { isMissing } from '../../system/errors'
import { isInside } from '../../system/fs/paths'
import { makePrivateFolderSync, PRIVATE_FILE_MODE } from '../../system/fs/private-files'
import { blobFile } from '../../system/storage/blob-format'
import { sha256 } from '../../system/storage/blobs'
import { type Coverage, reportError, type ScannerSetup } from '../protocol'
import { innermost } from './areas'
import { type Contents, touch } from './contents'
import { hashFile, tryStatSync } from './small-files'
import { isSameLargeFile, type Leaf, leaf, type Stamp } from './tree'

/** Each file costs two system calls for each command. Files that the line names do not count. */
const MAX_UNNAMED_FILES = 10_000

/** File systems differ in what they support, so a failure means "try the next way". */
function succeeds(work: () => void): boolean {
  try {
    work()
    return true
  } catch {
    return false
  }
}

/**
 * Backs up the files that a snapshot has no copy of, while one command runs. A clone survives everything. A hard
 * link survives a deletion and a replacement, but not a write in place, so a file that the line overwrites is copied.
 */
export class LargeFileBackups {
  constructor(
    private readonly folder: string,
    private readonly setup: ScannerSetup,
    private readonly contents: Contents,
  ) {}

  /** A file that cannot be backed up is skipped, and becomes a gap if the command changes the file. */
  backUp(files: readonly { path: string; size: number }[], coverage: Coverage, quotaBytes: number): void {
    const named = new Map(coverage.named.map(({ path: at, how }) => [at, how]))
    let unnamedLeft = coverage.isComplete ? 0 : MAX_UNNAMED_FILES
    let canClone = true
    makePrivateFolderSync(this.folder)
    for (const { path: file, size } of files.toSorted((one, other) => other.size - one.size)) {
      const how = named.get(innermost(named, file) ?? '')
      if (size > quotaBytes || (!how && unnamedLeft-- <= 0)) continue
      const { link, copy } = this.#backupPaths(file)
      canClone &&= succeeds(() => this.#copy(file, copy, constants.COPYFILE_FICLONE_FORCE))
      if (canClone || (how !== 'overwritten' && succeeds(() => linkSync(file, link)))) continue
      if (how !== 'overwritten' && how !== 'removed') continue
      succeeds(() => {
        this.contents.requireSpace(size)
        this.#copy(file, copy, constants.COPYFILE_FICLONE)
      })
    }
  }

  /** Makes a blob of the version of `file` that had this stamp. `undefined` where that version is lost. */
  keep(file: string, stamp: Stamp): Leaf | undefined {
    const { link, copy } = this.#backupPaths(file)
    try {
      const linked = tryStatSync(link)
      if (linked && !isSameLargeFile(linked, stamp)) return undefined
      // A blob must not share its data with a file that can still be written.
      if (linked && linked.nlink > 1) {
        this.contents.requireSpace(stamp.size)
        this.#copy(link, copy, constants.COPYFILE_FICLONE)
      } else if (linked) renameSync(link, copy)

      const hash = hashFile(copy)
      const blob = blobFile(this.setup.blobFolder, hash)
      chmodSync(copy, PRIVATE_FILE_MODE)
      touch(copy)
      makePrivateFolderSync(path.dirname(blob))
      renameSync(copy, blob)
      return leaf('file', stamp, hash, false)
    } catch (error) {
      if (!isMissing(error)) reportError(`keep the earlier version of ${file}`, error)
      return undefined
    }
  }

  release(): void {
    succeeds(() => rmSync(this.folder, { recursive: true, force: true }))
  }

  #backupPaths(file: string): { link: string; copy: string } {
    // The project may be moved between a crash and the next start.
    const { root } = this.setup
    const name = path.join(this.folder, sha256(isInside(root, file) ? path.relative(root, file) : file))
    return { link: `${name}.link`, copy: `${name}.copy` }
  }

  /** Whole or not at all. */
  #copy(source: string, target: string, mode: number): void {
    const temporary = `${target}.tmp`
    try {
      if (!lstatSync(source).isFile()) throw new Error(`${source} is not a regular file.`)
      copyFileSync(source, temporary, mode)
      renameSync(temporary, target)
    } finally {
      rmSync(temporary, { force: true })
    }
  }
}
