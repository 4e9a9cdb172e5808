import path from 'node:path'
import type { Gap } from '#contract/journal'
import { isCheckedOutBlob } from '../../git/blob-id'
import { type GitEntry, treeChanges } from '../../git/tree-changes'
import { isInside } from '../../system/fs/paths'
import type { Environment } from '../../system/shell/variables'
import { foldersAbove } from '../attribution'
import { reportError } from '../protocol'
import type { Contents } from './contents'
import type { Difference } from './differences'
import { type HeadMove, movesBetween, type Repositories, type Repository } from './repository'
import { isLeaf, type TreeNode } from './tree'

const LINK_MODE = '120000'
const EXECUTABLE_MODE = '100755'

interface MovedPath {
  before: GitEntry | null
  after: GitEntry | null
  isCertain: boolean
  /** The commit that `before` is from. */
  from: string
}

function matchesGitEntry(node: TreeNode | undefined, entry: GitEntry | null, contents: Contents): boolean {
  if (!entry || !isLeaf(node)) return !entry && !isLeaf(node)
  // On Windows files have no executable bit, and git writes a link as a file.
  if (process.platform !== 'win32') {
    if ((node.kind === 'link') !== (entry.mode === LINK_MODE)) return false
    if (node.kind === 'file' && ((node.mode & 0o100) !== 0) !== (entry.mode === EXECUTABLE_MODE)) return false
  }
  const content = contents.read(node.hash)
  return !!content && isCheckedOutBlob(content, entry.id)
}

/** The combined effect of the moves on each absolute path. */
async function movedPaths(
  { top, common }: Repository,
  moves: readonly HeadMove[],
  environment: Environment,
): Promise<Map<string, MovedPath>> {
  const moved = new Map<string, MovedPath>()
  for (const { from, to, isCertain } of moves) {
    for (const change of await treeChanges(path.join(common, 'objects'), from, to, environment)) {
      const at = path.join(top, change.path)
      const first = moved.get(at) ?? { before: change.before, isCertain, from }
      moved.set(at, { ...first, after: change.after, isCertain: first.isCertain && isCertain })
    }
  }
  for (const [at, { before, after, isCertain }] of moved) {
    if (isCertain && before?.id === after?.id && before?.mode === after?.mode) moved.delete(at)
  }
  return moved
}

/** Leaves out what git did by moving HEAD, and marks what it had a share in. */
export async function withoutGitMoves(
  differences: Difference[],
  repositories: Repositories,
  contents: Contents,
  environment: Environment,
): Promise<Difference[]> {
  const gits = new Set<Difference>()
  for (const after of repositories.after) {
    const before = repositories.before.find(({ top, own }) => top === after.top && own === after.own)
    const moves = before ? movesBetween(before, after) : []
    if (moves.length === 0) continue

    const moved = await movedPaths(after, moves, environment).catch((error: unknown) =>
      reportError('list the files that git changed', error),
    )
    for (const difference of differences) {
      const move = moved?.get(difference.path)
      if (moved ? !move : !isInside(after.top, difference.path)) continue
      const endsAsGits = move?.isCertain && matchesGitEntry(difference.after, move.after, contents)
      if (endsAsGits && matchesGitEntry(difference.before, move.before, contents)) gits.add(difference)
      // With no commit before the move, what git overwrote was uncommitted work, and that is not in doubt.
      else if (!endsAsGits || move.from !== before?.head) difference.uncertain = 'git'
    }
  }
  return gits.size > 0 ? withoutTheirFolders(differences, gits) : differences
}

/** Also leaves out a folder that was created or deleted with git's files, unless another change lies inside. */
function withoutTheirFolders(differences: readonly Difference[], gits: Set<Difference>): Difference[] {
  const parents = foldersAbove([...gits].map((difference) => difference.path))
  const follows = ({ path: at, before, after }: Difference): boolean =>
    parents.has(at) && (!before || !after) && (before ?? after)?.kind === 'folder'
  const others = differences.filter((difference) => !gits.has(difference))
  const needed = foldersAbove(others.flatMap((other) => (follows(other) ? [] : other.path)))
  return others.filter((other) => !follows(other) || needed.has(other.path))
}

/** Some file systems give a folder a new birth time as it changes, so the history must have gone too. */
function isReplaced(before: Repository, after: Repository): boolean {
  const hasLostHistory = before.reflogBytes > 0 && after.reflogBytes <= before.reflogBytes
  return before.identity !== after.identity && before.head !== after.head && hasLostHistory
}

function continues(before: Repository, after: Repository): boolean {
  return before.top === after.top && !isReplaced(before, after)
}

/** Renamed, or copied and then deleted. */
function isSameElsewhere(before: Repository, after: Repository): boolean {
  return before.top !== after.top && (before.identity === after.identity || before.head === after.head)
}

/** A gap for each folder whose `.git` came or went, and the folders at either end of a move. */
export function repositoryChanges(
  root: string,
  { before, after }: Repositories,
  hidden: readonly Gap[],
): { gaps: Gap[]; moved: string[] } {
  // A repository in a folder that is no longer scanned, or newly scanned, was not deleted or created.
  const isKnown = ({ top }: Repository): boolean =>
    isInside(root, top) && !hidden.some(({ path }) => path !== undefined && isInside(path, top))
  const gone = before.filter((old) => !after.some((now) => continues(old, now))).filter(isKnown)
  const come = after.filter((now) => !before.some((old) => continues(old, now))).filter(isKnown)

  const gaps = new Map<string, Gap>(come.map(({ top }) => [top, { reason: 'repository', path: top }]))
  const moved: string[] = []
  for (const old of gone) {
    const successors = come.filter((now) => isSameElsewhere(old, now))
    if (successors.length > 0) moved.push(old.top, ...successors.map(({ top }) => top))
    // The `.git` of a worktree or submodule only points at a history that lies elsewhere.
    const isLost = successors.length === 0 && isInside(old.top, old.common)
    gaps.set(old.top, { reason: 'repository', path: old.top, ...(isLost && { lost: true }) })
  }
  return { gaps: [...gaps.values()], moved }
}

/** Moving the files back would part them from their `.git`. */
export function markMovedRepositories(differences: readonly Difference[], folders: readonly string[]): void {
  for (const difference of differences) {
    if (folders.some((folder) => isInside(folder, difference.path))) difference.uncertain = 'git'
  }
}

/** Marks all in the repository, not only the entry's own paths, since git follows renames as it applies one. */
export function markUnstashed(differences: readonly Difference[], { before, after }: Repositories): void {
  for (const old of before) {
    const now = after.find((other) => continues(old, other))
    if (!now || old.stashes.every((commit) => now.stashes.includes(commit))) continue
    for (const difference of differences) {
      if (isInside(now.top, difference.path)) difference.uncertain = 'stash'
    }
  }
}
