import { lstatSync, readlinkSync, type Stats } from 'node:fs'
import path from 'node:path'
import { hashOf } from '../../../system/blobs'
import { MAX_RECORDED_BYTES } from '../../file-state'
import type { ScannerSetup } from '../protocol'
import { type Contents, touch } from './contents'
import { IgnoreRules } from './ignore-rules'
import { Lookouts } from './lookouts'
import { manifestOf, readManifest } from './manifest'
import type { Repository } from './repository'
import { readRegular } from './small-files'
import { TrackedFiles } from './tracked-files'
import { isRacy, leaf, NO_STAMP, type TreeNode, uncovered } from './tree'
import { isMissing, TooManyPaths, type Unread, Walk } from './walk'

/** Finding out that a project is too large takes as long as the largest scan. */
const RETRY_TOO_MANY_MS = 5 * 60_000
/** The manifest is rewritten once it would save the next process this many reads. */
const WORTH_SAVING = { files: 200, bytes: 32 * 1024 * 1024 }

export interface Scan {
  tree: TreeNode | undefined
  repositories: Repository[]
}

/** Scans one project again and again, reading only what has changed since the last time. */
export class Scans {
  readonly #setup: ScannerSetup
  readonly #contents: Contents
  readonly #rules: IgnoreRules
  readonly #manifest: string
  readonly #lookouts = new Lookouts()
  readonly #trackedFiles = new TrackedFiles()
  #tree: TreeNode | undefined
  #unsaved = { files: 0, bytes: 0 }
  #retryAt = 0

  constructor(setup: ScannerSetup, contents: Contents) {
    this.#setup = setup
    this.#contents = contents
    this.#rules = new IgnoreRules(setup.root)
    this.#manifest = path.join(setup.snapshotFolder, `${hashOf(setup.root)}.manifest`)
    this.#tree = readManifest(this.#manifest)
  }

  /** Once it returns, the content of every file in the tree is stored. */
  next(maxBytes: number, keys: readonly string[]): Scan {
    if (Date.now() < this.#retryAt) throw new TooManyPaths()
    const contents = this.#contents
    try {
      const { isIntact } = contents
      if (!isIntact) {
        contents.forget()
        touch(this.#manifest)
      }
      const walk = new Walk({
        ...this.#setup,
        rules: this.#rules,
        trackedFiles: this.#trackedFiles,
        isStored: (node) => isIntact || contents.has(node),
        isConfirmed: (node) => this.#lookouts.confirm(node),
      })
      const tree = this.#lookouts.during(() => walk.run(this.#tree))
      this.#store(smallestWithin(walk.unread, maxBytes - walk.knownBytes), keys)
      this.#tree = tree
      return { tree, repositories: walk.repositories }
    } catch (error) {
      if (error instanceof TooManyPaths) this.#retryAt = Date.now() + RETRY_TOO_MANY_MS
      contents.doubt()
      throw error
    }
  }

  /** Work that makes later scans faster, for when nobody is waiting. */
  prepareNext(): void {
    try {
      this.#lookouts.post(this.#setup.root, this.#tree)
      this.#saveManifest()
    } catch {
      // Scans are right without either.
    }
  }

  #saveManifest(): void {
    if (this.#unsaved.files < WORTH_SAVING.files && this.#unsaved.bytes < WORTH_SAVING.bytes) return
    this.#unsaved = { files: 0, bytes: 0 }
    this.#contents.write(this.#manifest, manifestOf(this.#tree))
  }

  #store(files: readonly Unread[], keys: readonly string[]): void {
    const bytes = sizeOf(files)
    this.#contents.begin(files.length, bytes, keys)
    for (const file of files) {
      const node = this.#read(file)
      if (node) file.siblings.set(file.name, node)
      else file.siblings.delete(file.name)
    }
    this.#contents.finish()
    this.#unsaved.files += files.length
    this.#unsaved.bytes += bytes
  }

  #read({ path: at, isLink, name, siblings }: Unread): TreeNode | undefined {
    const now = Date.now()
    let found: { stats: Stats; content: Buffer }
    try {
      found = isLink
        ? { stats: lstatSync(at), content: readlinkSync(at, 'buffer') }
        : readRegular(at, MAX_RECORDED_BYTES)
    } catch (error) {
      return isMissing(error) ? undefined : uncovered('unreadable', siblings.get(name) ?? NO_STAMP)
    }
    const { stats, content } = found
    return leaf(isLink ? 'link' : 'file', stats, this.#contents.add(content), isRacy(stats, now))
  }
}

function sizeOf(files: readonly Unread[]): number {
  return files.reduce((sum, { size }) => sum + size, 0)
}

/** A project over its share of the store goes without its largest files, which stay marked as large. */
function smallestWithin(files: Unread[], bytes: number): Unread[] {
  if (sizeOf(files) <= bytes) return files
  let left = bytes
  return files.sort((one, other) => one.size - other.size).filter(({ size }) => (left -= size) >= 0)
}
