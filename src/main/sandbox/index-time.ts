import { constants } from 'node:fs'
import { lstat, open } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { isAsStored, type GitIndex, type Tracked } from './git-index'

/** File times come from a coarser clock than ours. */
const CLOCK_SLACK_MS = 15

/**
 * Git reads every file that is dated in the same second as its index, as many are after a clone or a switch,
 * and it cannot read a hidden one. This dates the index a second later, as `git status` outside would,
 * provided that no edit goes unnoticed for it.
 */
export async function dateIndexAfter(index: GitIndex, hidden: readonly Tracked[]): Promise<void> {
  const from = Math.floor(index.modifiedMs / 1000)
  const until = hidden.reduce((latest, { seconds }) => Math.max(latest, seconds), 0) + 1
  const wait = until * 1000 - Date.now()
  if (until <= from || wait > 1000) return
  await sleep(Math.max(0, wait + CLOCK_SLACK_MS))

  for (const file of index.since(from)) {
    if (file.seconds < until && (await hasUnseenEdit(file, index))) return
  }
  const handle = await open(index.file, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW)
  try {
    const { ino, mtimeMs } = await handle.stat()
    if (ino === index.inode && mtimeMs === index.modifiedMs) await handle.utimes(until, until)
  } finally {
    await handle.close()
  }
}

async function hasUnseenEdit(file: Tracked, index: GitIndex): Promise<boolean> {
  const now = await lstat(file.path, { bigint: true }).catch(() => null)
  if (!now?.isFile() || Number(now.size) !== file.size) return false
  if (Number(now.mtimeMs / 1000n) !== file.seconds) return false
  const isUntouched =
    Number(now.mtimeNs % 1_000_000_000n) === file.nanoseconds && Number(now.mtimeMs) + 1 < index.modifiedMs
  return !isUntouched && !(await isAsStored(file))
}
