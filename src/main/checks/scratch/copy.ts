import { once } from 'node:events'
import { mkdir, realpath, statfs } from 'node:fs/promises'
import path from 'node:path'
import type { Worker } from 'node:worker_threads'
import { type Git, inFolder } from '../../git/git'
import { findId } from '../../git/rev-parse'
import {
  borrowObjects,
  checkOutInto,
  type CopiedRepository,
  copyGitDirectory,
  listAddedObjects,
  measureTree,
  stampGitDirectory,
} from '../../git/scratch-repository'
import { RESERVED_DISK_BYTES } from '../../journal/folder-kinds'
import type { ProjectCopy } from '../../sandbox/confinement'
import { isInside } from '../../system/fs/paths'
import { resolveExisting } from '../../system/fs/probe'
import { logged } from '../../system/log'
import { runInThread } from '../../system/process/worker-job'
import type { BlobStore } from '../../system/storage/blobs'
import type { Filled, FillRequest, Survey, SurveyRequest } from './copy-thread'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startThread from './copy-thread?nodeWorker'
import { type ListingRequest, MAX_COPIED_FILES, MAX_COPIED_GB, TOO_LARGE } from './listing'
import { describeContent, nameOverlay, type Overlay, writeOverlay } from './overlay'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startRemoval from './remove-thread?nodeWorker'
import { matchUnreadable, type Unreadable } from './unreadable'

/** A smaller copy is removed sooner than a thread starts. */
const MANY_FILES = 1000
const REMOVAL_MS = 5 * 60_000

/** With neither part, the project's folder as it is. */
export interface ScratchFiles {
  /** A commit or a tree of the whole repository, and a git that can read it. */
  tree?: { git: Git; id: string }
  overlay?: Overlay
}

export interface CopyRequest extends ListingRequest {
  files: ScratchFiles
  /** The sandbox will show the copy at the project's own path. */
  isInPlace: boolean
  /** Large dependencies may be mounted read-only. */
  canMount: boolean
  unreadable: Unreadable
  blobs: BlobStore
  signal: AbortSignal
}

/** A project that has been looked at, and can now be copied. Close it in any case. */
export class Copier {
  readonly #thread: Worker
  readonly #overlay: Overlay
  readonly survey: Promise<Survey>
  #fileCount = 0

  constructor(private readonly request: CopyRequest) {
    const { top, root, skipped, keepsOutput, canMount, files } = request
    this.#overlay = nameOverlay(files.overlay ?? new Map(), top)
    const replaced = new Map([...this.#overlay].map(([name, state]) => [name, describeContent(state)]))
    const hasTree = files.tree !== undefined
    const workerData: SurveyRequest = { top, root, skipped, keepsOutput, canMount, hasTree, replaced }
    // Whoever waits for the thread gets its error. After a stop, nobody does.
    this.#thread = startThread({ workerData }).on('error', () => {})
    this.survey = this.#receive<Survey>()
    this.survey.catch(() => {})
  }

  /** Names the content of the copy. Two commits of one tree give the same name, unless `withHistory`. */
  async identify(withHistory: boolean): Promise<string> {
    const { key } = await this.survey
    const { top, files } = this.request
    const history = withHistory ? await stampGitDirectory(top) : ''
    if (!files.tree) return `${key} ${history}`
    const { git, id } = files.tree
    const content = await findId(git, withHistory ? id : `${id}^{tree}`)
    if (!content) throw new Error(`git does not have the tree ${id}`)
    return `${key} ${history} ${content}`
  }

  /** Makes the copy inside the new folder `parent`. */
  async write(parent: string): Promise<ProjectCopy & Filled> {
    const { top, files, isInPlace, unreadable, blobs, signal } = this.request
    const survey = await this.survey
    // Some tools take the project's name from its folder.
    const folder = path.join(parent, 'copy', path.basename(top))
    await mkdir(folder, { recursive: true })
    this.#fileCount = survey.fileCount
    const fromTree = await this.#writeTree(folder, survey.bytes)
    if (!fromTree) await requireSpace(folder, survey.bytes)
    this.#thread.postMessage({ folder, relinks: !isInPlace, unreadable } satisfies FillRequest)
    const { isSteady } = await this.#receive<Filled>()
    const repositories = fromTree ?? (await this.#copyRepositories(survey.repositories, folder))

    const isUnreadable = matchUnreadable(top, unreadable, survey.links)
    // A few recorded files would be only a part of the build output.
    const isOutput = (name: string): boolean => survey.outputs.some((output) => isInside(output, name))
    const overlay = new Map([...this.#overlay].filter(([name]) => !isOutput(name) && !isUnreadable(name)))
    const move = isInPlace ? undefined : { from: top, to: folder }
    await writeOverlay(overlay, { folder, blobs, move, signal })

    const mounts = new Map<string, string>()
    for (const target of survey.mounted.map((name) => path.join(top, name)))
      mounts.set(target, await realpath(target))
    for (const { copy, objects } of repositories) {
      const shown = isInPlace ? await showBeside(objects, parent, mounts) : objects
      await borrowObjects(copy, shown)
    }
    const exposed = files.tree ? listAddedObjects(files.tree.git) : []
    return { folder, original: top, exposed, mounts: isInPlace ? mounts : null, isSteady }
  }

  /** Empties `parent` if the copy is large. What remains goes with the temporary folder. */
  async clear(parent: string): Promise<void> {
    if (this.#fileCount < MANY_FILES) return
    await runInThread(startRemoval, parent, { limitMs: REMOVAL_MS }).catch(logged('remove a scratch copy'))
  }

  async close(): Promise<void> {
    await this.#thread.terminate()
  }

  async #receive<Message>(): Promise<Message> {
    const [message] = (await once(this.#thread, 'message', { signal: this.request.signal })) as [Message]
    return message
  }

  async #writeTree(folder: string, otherBytes: number): Promise<CopiedRepository[] | null> {
    const { top, files, signal } = this.request
    if (!files.tree) return null
    const git = { ...inFolder(files.tree.git, top), signal }
    const size = await measureTree(git, files.tree.id)
    if (size.files > MAX_COPIED_FILES || size.bytes > MAX_COPIED_GB * 2 ** 30) throw new Error(TOO_LARGE)
    this.#fileCount += size.files
    await requireSpace(folder, size.bytes + otherBytes)
    return checkOutInto(git, files.tree.id, size, folder)
  }

  async #copyRepositories(names: readonly string[], folder: string): Promise<CopiedRepository[]> {
    const copies = names.map((name) =>
      copyGitDirectory(path.join(this.request.top, name), path.join(folder, name)),
    )
    return (await Promise.all(copies)).flat()
  }
}

/** The copy will cover the project's own git directory, so the objects are mounted somewhere else. */
async function showBeside(
  objects: readonly string[],
  parent: string,
  mounts: Map<string, string>,
): Promise<string[]> {
  const shown: string[] = []
  for (const folder of objects) {
    const source = await resolveExisting(folder)
    if (!source) continue
    const target = path.join(parent, `objects-${mounts.size}`)
    await mkdir(target)
    mounts.set(target, source.path)
    shown.push(target)
  }
  return shown
}

async function requireSpace(folder: string, bytes: number): Promise<void> {
  const { bavail, bsize } = await statfs(folder)
  const missing = bytes + RESERVED_DISK_BYTES - bavail * bsize
  if (missing > 0) throw new Error(`the disk is too full. Free ${Math.ceil(missing / 2 ** 20)} MB or more`)
}
