import { createReadStream } from 'node:fs'
import { lstat, readdir, rm } from 'node:fs/promises'
import path from 'node:path'
import type { DataKind } from '#contract/history'
import { PERMANENT } from '../system/storage/blobs'
import { unlessMissing } from '../system/errors'
import type { StoragePaths } from '../system/storage/paths'
import { logged, loggedUnlessMissing } from '../system/log'
import { LOG_SUFFIX } from './log-format'

const PARALLEL_STATS = 32
/** Another process may have stored an image and not logged its message yet. */
const FRESH_IMAGE_MS = 60_000
const HASH_LENGTH = 64

/** Only a missing folder counts as empty: one that cannot be listed may hold the last use of an image. */
async function pathsIn(folder: string): Promise<string[]> {
  return ((await unlessMissing(readdir(folder))) ?? []).map((name) => path.join(folder, name))
}

/** Links are not followed, and what cannot be looked at is not counted. */
export async function bytesUnder(paths: readonly string[]): Promise<number> {
  let total = 0
  const waiting = [...paths]
  async function look(file: string): Promise<void> {
    const stats = await lstat(file).catch(loggedUnlessMissing('measure a stored file'))
    if (!stats?.isDirectory()) total += stats?.size ?? 0
    else
      for (const inner of (await pathsIn(file).catch(logged('list a stored folder'))) ?? [])
        waiting.push(inner)
  }
  while (waiting.length > 0) await Promise.all(waiting.splice(-PARALLEL_STATS).map(look))
  return total
}

export function dataFolder(kind: DataKind, storage: StoragePaths): string {
  if (kind === 'sessions') return path.join(storage.home, 'projects')
  if (kind === 'worktrees') return path.join(storage.home, 'worktrees')
  return storage.own(kind === 'undo' ? 'blobs' : kind === 'caches' ? 'package-caches' : kind)
}

async function logsIn(parent: string, suffix: string): Promise<string[]> {
  const inner = await Promise.all((await pathsIn(parent)).map(pathsIn))
  return inner.flat().filter((file) => file.endsWith(suffix))
}

/** What makes up one kind of data. The projects folder also holds memory and CSC's own sessions. */
export async function listData(kind: DataKind, storage: StoragePaths): Promise<string[]> {
  const folder = dataFolder(kind, storage)
  if (kind === 'sessions') return logsIn(folder, LOG_SUFFIX)
  return (await pathsIn(folder)).filter((file) => file !== imageFolder(storage))
}

export function imageFolder(storage: StoragePaths): string {
  return storage.own('blobs', PERMANENT)
}

/** Removes the images that no session, subagent or draft names any more. */
export async function removeUnusedImages(storage: StoragePaths, drafts: readonly string[]): Promise<void> {
  const used = new Set(drafts)
  for (const log of [
    ...(await listData('sessions', storage)),
    ...(await logsIn(dataFolder('output', storage), '.jsonl')),
  ]) {
    let carried = ''
    const chunks: AsyncIterable<string> = createReadStream(log, 'latin1')
    for await (const chunk of chunks) {
      const text = carried + chunk
      for (const [hash] of text.matchAll(/(?<=")[0-9a-f]{64}/g)) used.add(hash)
      carried = text.slice(-HASH_LENGTH)
    }
  }
  for (const file of await pathsIn(imageFolder(storage))) {
    if (used.has(path.basename(file))) continue
    if (Date.now() - (await lstat(file)).mtimeMs > FRESH_IMAGE_MS) await rm(file, { force: true })
  }
}
