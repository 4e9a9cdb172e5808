// What the inbox asks about a checkout's files.
import path from 'node:path'
import type { Work } from '#contract/inbox'
import { hashIn } from '#contract/journal'
import { type Git, unlessGitFails } from '../git/git'
import { findHeadCommit, isAncestor } from '../git/log'
import { listUncommitted } from '../git/status'
import type { NetChange } from '../history/work'
import { ScreenWatch } from '../review/screen-watch'
import { logged } from '../system/log'
import type { BlobStore } from '../system/storage/blobs'
import { countChanges, fileDiff } from '../workspace/text/diffs'
import type { Project } from './project'

export const MAX_MEASURED_FILES = 200
/** One save or merge makes a burst of changes. */
const GATHER_MS = 150

export async function countLines(changes: readonly NetChange[], blobs: BlobStore): Promise<Work['lines']> {
  if (changes.length > MAX_MEASURED_FILES) return undefined
  const lines = { added: 0, removed: 0 }
  for (const change of changes) {
    const [was, is] = [hashIn(change.before), hashIn(change.after)]
    const [before, after] = [was ? await blobs.get(was) : null, is ? await blobs.get(is) : null]
    if ((was && !before) || (is && !after)) continue
    const { added, removed } = await countChanges(fileDiff(change.path, before, after, {}))
    lines.added += added
    lines.removed += removed
  }
  return lines
}

export interface Commits {
  head: string | null
  /** Absolute paths. */
  uncommitted: Set<string>
  /** A worktree whose base has all its work. */
  isMerged: boolean
}

/** `null` outside a repository. */
export async function readCommits(project: Project, git: Git): Promise<Commits | null> {
  const changes = await unlessGitFails(listUncommitted(git, { everyFile: true }))
  if (!changes) return null
  const head = await findHeadCommit(git)
  const base = changes.length === 0 && head ? await findBase(project) : null
  return {
    head,
    uncommitted: new Set(changes.map((change) => path.join(project.family.checkout, change.path))),
    isMerged: base !== null && (await isAncestor(git, 'HEAD', `refs/heads/${base}`)),
  }
}

async function findBase({ isWorktree, family, root }: Project): Promise<string | null> {
  if (!isWorktree) return null
  return (await family.worktrees.list()).worktrees.find((worktree) => worktree.root === root)?.base ?? null
}

/** Runs `look` after changes, one run at a time. It has no timer while nothing changes. */
export class Rechecks {
  #watch: ScreenWatch | undefined
  #timer: NodeJS.Timeout | undefined
  #running: Promise<void> | undefined
  #isWanted = false
  #isClosed = false
  #restMs = 0

  constructor(
    private readonly project: Project,
    private readonly look: () => Promise<void>,
  ) {}

  request(delayMs = Math.max(GATHER_MS, this.#restMs)): void {
    if (this.#isClosed) return
    this.#isWanted = true
    if (this.#running) return
    this.#timer ??= setTimeout(() => {
      this.#running = this.#run()
    }, delayMs)
  }

  /** Starts or ends the watch for edits from outside. */
  async watch(isOn: boolean): Promise<void> {
    const { root, git } = this.project
    if (isOn && git && !this.#watch && !this.#isClosed) {
      this.#watch = new ScreenWatch(root, git, () => this.request())
      await this.#watch.show({ files: [], folders: [], repository: true })
    } else if (!isOn) {
      const watch = this.#watch
      this.#watch = undefined
      await watch?.show(null)
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    clearTimeout(this.#timer)
    await this.#running
    await this.watch(false)
  }

  async #run(): Promise<void> {
    const began = performance.now()
    this.#timer = undefined
    this.#isWanted = false
    await this.look().catch(logged('look at the files for the inbox'))
    // In a large project, the rest is as long as the look took.
    this.#restMs = performance.now() - began
    this.#running = undefined
    if (this.#isWanted) this.request()
  }
}
