import { lstat, stat } from 'node:fs/promises'
import path from 'node:path'
import { hashIn } from '#contract/journal'
import { namedDirectory } from '../../git/head'
import { registeredTop, registeredAt, worktreeDirectories } from '../../git/worktree-link'
import { readLog } from '../../history/log-format'
import type { Move } from '../../system/fs/moves'
import { isInside, movedInto } from '../../system/fs/paths'
import { loggedUnlessMissing } from '../../system/log'
import type { StoragePaths } from '../../system/storage/paths'
import { readVersion } from '../../system/storage/file-state'
import { realPath } from '../../system/fs/real-path'
import { exists } from '../../worktrees/files'
import { logFilesIn, projectFolders, readHeader } from './logs'

/** Git writes a new worktree's two links one after the other. */
const LINKING_MS = 100

type IsCandidate = (folder: string) => Promise<boolean>

/** A worktree still names the old path, and the repository here has known it since the day it was made. */
async function findByWorktrees(top: string, isCandidate: IsCandidate): Promise<Move | null> {
  for (const directory of await worktreeDirectories(path.join(top, '.git'))) {
    const worktree = await registeredTop(directory)
    const named = worktree && (await namedDirectory(worktree))
    if (!worktree || !named) continue
    const from = path.resolve(named, '../../..')
    if (movedInto(top, from, named) !== directory || !(await isCandidate(from))) continue
    const linkedAt = (await stat(path.join(worktree, '.git'))).ctimeMs
    if ((await registeredAt(directory)) <= linkedAt + LINKING_MS) return { from, to: top }
  }
  return null
}

/** A file here is the very one that the session wrote: it was made just then, or has that content and was last changed then. */
async function wroteIn(root: string, log: string): Promise<boolean> {
  const { header, entries } = await readLog(log)
  let since = header.createdAt
  for (const entry of entries) {
    if (entry.type === 'user') since = entry.at
    for (const { path: file, after } of entry.type === 'changes' ? entry.files : []) {
      if (!isInside(header.cwd, file) || !hashIn(after)) continue
      const here = movedInto(root, header.cwd, file)
      const stats = await lstat(here).catch(() => null)
      const isInTurn = (time = 0): boolean => Math.floor(time) >= since && Math.floor(time) <= entry.at
      if (isInTurn(stats?.birthtimeMs)) return true
      if (!isInTurn(stats?.ctimeMs)) continue
      if (hashIn((await readVersion(here)).state) === hashIn(after)) return true
    }
  }
  return false
}

async function findBySessions(
  storage: StoragePaths,
  root: string,
  isCandidate: IsCandidate,
): Promise<Move | null> {
  const { birthtimeMs } = await stat(root)
  for (const folder of await projectFolders(storage)) {
    for (const log of await logFilesIn(folder)) {
      const header = await readHeader(log).catch(loggedUnlessMissing("read a log's header"))
      if (!header) continue
      if (!(await isCandidate(header.cwd))) break
      if (
        birthtimeMs <= header.createdAt &&
        (await wroteIn(root, log).catch(loggedUnlessMissing('compare a session with a folder')))
      )
        return { from: header.cwd, to: root }
    }
  }
  return null
}

/**
 * Recognises a project that moved before its id was recorded, as by an earlier release. The proof is a
 * file's creation or change time, which no copy or download keeps.
 */
export async function findUnrecordedMove(
  storage: StoragePaths,
  root: string,
  top: string,
  recorded: readonly string[],
): Promise<Move | null> {
  if ((await logFilesIn(storage.project(root))).length > 0) return null
  const isCandidate: IsCandidate = async (folder) =>
    !recorded.includes(folder) &&
    !isInside(storage.home, folder) &&
    !((await exists(folder)) && (await realPath(folder)) === folder)
  const move = (await findByWorktrees(top, isCandidate)) ?? (await findBySessions(storage, root, isCandidate))
  if (!move || move.to === top) return move
  // The project is a folder of a repository, which may have moved as a whole.
  const from = path.resolve(move.from, path.relative(root, top))
  return movedInto(from, top, root) === move.from && (await isCandidate(from)) ? { from, to: top } : move
}

/** The folders above that are gone from the old path, where the new path has the same names below them. */
export async function likelyParentMoves({ from, to }: Move): Promise<Move[]> {
  const above = { from: path.dirname(from), to: path.dirname(to) }
  if (path.basename(from) !== path.basename(to) || (await exists(above.from))) return []
  return [above, ...(await likelyParentMoves(above))]
}
