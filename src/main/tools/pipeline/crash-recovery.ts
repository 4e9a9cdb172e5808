import { lstat } from 'node:fs/promises'
import type { Entry, EntryBody } from '#contract/entries'
import { type FileChange, type FileState, isSameState } from '#contract/journal'
import { type BlobStore, sha256 } from '../../system/storage/blobs'
import { captureState } from '../../system/storage/file-state'
import type { RunningCall } from '../../journal/running-calls'
import type { ChangeTracker } from '../../journal/tracker'
import { logged, loggedUnlessMissing } from '../../system/log'
import type { PlannedChange } from './tool'

/** An editing tool has written its files by then, so a later change is someone else's. */
const WRITE_MS = 5000

/** How the paths differ from their earlier states. `written` wins over the disk, where the user may have saved since. */
export async function findWrites(
  earlier: Iterable<[string, FileState]>,
  blobs: BlobStore,
  written: readonly PlannedChange[] = [],
): Promise<FileChange[]> {
  const files: FileChange[] = []
  for (const [path, before] of earlier) {
    let after = await captureState(path, blobs)
    const bytes = written.find((change) => change.path === path)?.bytes
    if (bytes === null) after = null
    else if (bytes && after?.kind === 'file' && after.hash !== sha256(bytes))
      after = { ...after, hash: await blobs.put(bytes, path) }
    if (!isSameState(before, after)) files.push({ path, before, after })
  }
  return files
}

async function markLate(change: FileChange, startedAt: number): Promise<FileChange> {
  if (change.after?.kind === 'folder') return change
  const stats = await lstat(change.path).catch(loggedUnlessMissing('read the status of a file'))
  return stats && stats.ctimeMs > startedAt + WRITE_MS ? { ...change, uncertain: 'user' } : change
}

/** Leaves out changes that are already logged. A crash can come between logging a call and removing its note. */
function withoutLogged(files: readonly FileChange[], entries: readonly Entry[], since: number): FileChange[] {
  const logged = entries.flatMap((entry) =>
    entry.type === 'changes' && entry.at >= since ? entry.files : [],
  )
  const latest = new Map(logged.map(({ path, after }) => [path, after]))
  return files.flatMap((change) => {
    const before = latest.get(change.path)
    if (before === undefined) return change
    return isSameState(before, change.after) ? [] : { ...change, before }
  })
}

/** The journal's entry for a call that was running when Coppice was killed. `null` where there is nothing to log. */
export async function recoverCall(
  call: RunningCall,
  entries: readonly Entry[],
  tracker: ChangeTracker,
  blobs: BlobStore,
): Promise<EntryBody | null> {
  const { by, callId, hook, startedAt } = call
  // In a subagent's worktree that has been removed, every file would seem deleted.
  if (!(await lstat(call.root).catch(loggedUnlessMissing('read the status of a file')))) return null
  if (call.by === 'tool') {
    const found = await findWrites(call.earlier, blobs).catch(logged('recover an interrupted edit'))
    const writes = withoutLogged(found ?? [], entries, startedAt)
    const files = await Promise.all(writes.map((change) => markLate(change, startedAt)))
    return files.length > 0 ? { type: 'changes', callId, by, files, gaps: [] } : null
  }
  const { files: found, gaps } = await tracker.findChangesSince(call.saved, call.since)
  const files = withoutLogged(found, entries, startedAt)
  // An empty entry says that the command is known to have changed nothing.
  if (files.length + gaps.length === 0 && (by === 'job' || hook)) return null
  const marked = by === 'job' ? files.map((change): FileChange => ({ ...change, uncertain: 'job' })) : files
  return { type: 'changes', callId, by, files: marked, gaps, ...(hook && { hook }) }
}
