import { access, constants, lstat, statfs } from 'node:fs/promises'
import path from 'node:path'
import type { MergeOutcome } from '#contract/merging'
import { errorCode } from '../system/errors'
import { mapConcurrently } from '../system/concurrency'
import type { Checkout } from './checkout'
import type { Site } from './merge-context'

const BLOCK_BYTES = 4096
/** For the index, trees, commits and logs. */
const SPARE_BYTES = 4 * 1024 * 1024

/** At least what these files take once merged: their size in the worktree and on the base together. */
export async function bytesFor(site: Site, baseCommit: string, names: readonly string[]): Promise<number> {
  const input = names.map((name) => `${baseCommit}:${name}\n`).join('')
  const onBase = await site.git(['cat-file', '--batch-check=%(objectsize)'], { input })
  const onDisk = await mapConcurrently(names, (name) => lstat(path.join(site.top, name)).catch(() => null))
  const sizes = [...onBase.split('\n').map(Number), ...onDisk.map((stats) => stats?.size)]
  return sizes.reduce<number>((sum, size) => sum + (size || 0), names.length * BLOCK_BYTES)
}

/** The folder, or the nearest above it that exists, if nothing can be made in it. */
async function closedAt(folder: string): Promise<string | null> {
  try {
    await access(folder, constants.W_OK)
    return null
  } catch (error) {
    const isMissing = ['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '')
    return isMissing && folder !== path.dirname(folder) ? closedAt(path.dirname(folder)) : folder
  }
}

/** Git stops half way through a checkout that it cannot write, so this is asked first. `null` if it can. */
export async function hindranceIn(
  { top, gitDirectory }: Checkout,
  names: readonly string[],
  bytes: number,
): Promise<MergeOutcome | null> {
  const folders = new Set([gitDirectory, ...names.map((name) => path.dirname(path.join(top, name)))])
  const closed = (await mapConcurrently([...folders], closedAt)).find((folder) => folder !== null)
  if (closed) return { kind: 'read-only', output: closed }
  // Some network file systems give no figures.
  const disk = await statfs(top).catch(() => null)
  const isFull = disk !== null && disk.blocks > 0 && disk.bavail * disk.bsize < bytes + SPARE_BYTES
  return isFull ? { kind: 'disk-full', output: top } : null
}
