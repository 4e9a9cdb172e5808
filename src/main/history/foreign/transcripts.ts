import { open, readdir, stat } from 'node:fs/promises'
import path from 'node:path'
import type { Entry } from '#contract/entries'
import { type ForeignSession, MAX_TRANSCRIPT_BYTES } from '#contract/history'
import { type Part, textPart } from '#contract/messages'
import { CommandError } from '#contract/errors'
import type { BlobStore } from '../../system/storage/blobs'
import { storeImage } from '../../system/images/images'
import { isInside } from '../../system/fs/paths'
import { dashedName, MAX_PROJECT_NAME_LENGTH } from '../../system/storage/paths'
import { runInThread } from '../../system/process/worker-job'
import { readAt } from '../listing'
import { LOG_SUFFIX } from '../log-format'
import { logged, loggedUnlessMissing } from '../../system/log'
import { type Converted, findTitle, isMessage, parseLines } from './conversion'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startThread from './conversion-thread?nodeWorker'

/** The folder, the first message and the title are looked for in this much at each end. */
const END_BYTES = 128 * 1024
const LIMIT_MS = 60_000
const IMAGE_LOST = '[An image was here, which could not be read.]'

async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(loggedUnlessMissing('list a folder of transcripts'))) ?? []
}

async function describe(file: string, root: string): Promise<Omit<ForeignSession, 'product'> | null> {
  const stats = await stat(file)
  if (!stats.isFile()) return null
  const handle = await open(file)
  try {
    const starts = stats.size > END_BYTES ? [0, Math.max(END_BYTES, stats.size - END_BYTES)] : [0]
    const ends = await Promise.all(starts.map((start) => readAt(handle, start, END_BYTES)))
    const lines = parseLines(ends.join(stats.size > 2 * END_BYTES ? '\n' : ''))
    // Two projects can share a folder name. The agent may have gone into a folder inside its own.
    const folders = lines.flatMap(({ cwd }) => cwd ?? [])
    if (!folders.some((cwd) => isInside(root, cwd))) return null
    // A subagent's transcript has no message of the user's.
    if (!lines.some(isMessage) && lines.some(({ isSidechain }) => isSidechain)) return null
    const title = findTitle(lines) || (stats.size > END_BYTES ? path.basename(file) : '')
    return title ? { file, title, updatedAt: stats.mtimeMs } : null
  } finally {
    await handle.close()
  }
}

/** `homes` has CoStrict's first. Nothing in them is changed. */
export async function listTranscripts(
  homes: readonly string[],
  root: string,
  only?: string,
): Promise<ForeignSession[]> {
  // Past this length the other programs add a hash of their own.
  const toStem = (name: string): string => name.toLowerCase().slice(0, MAX_PROJECT_NAME_LENGTH)
  const isWanted = (name: string): boolean => toStem(name) === toStem(dashedName(root))
  const found: ForeignSession[] = []
  for (const home of homes) {
    const projects = path.join(home, 'projects')
    for (const folder of (await namesIn(projects)).filter(isWanted)) {
      for (const name of await namesIn(path.join(projects, folder))) {
        if (!name.endsWith('.jsonl') || name.endsWith(LOG_SUFFIX)) continue
        const file = path.join(projects, folder, name)
        if (only !== undefined && only !== file) continue
        const session = await describe(file, root).catch(logged('read a transcript'))
        if (session) found.push({ ...session, product: home === homes[0] ? 'CSC' : 'Claude Code' })
      }
    }
  }
  return found.sort((one, other) => other.updatedAt - one.updatedAt)
}

export async function readTranscript(file: string, blobs: BlobStore): Promise<Entry[]> {
  if ((await stat(file)).size > MAX_TRANSCRIPT_BYTES) throw new CommandError('transcript-too-large', file)
  const { path: entries, images } = await runInThread<Converted>(startThread, file, { limitMs: LIMIT_MS })
  if (entries.length === 0) throw new CommandError('transcript-empty', file)
  const admitted = new Map<string, Part>()
  for (const [key, bytes] of images)
    admitted.set(key, await storeImage(Buffer.from(bytes), blobs, file).catch(() => textPart(IMAGE_LOST)))
  const stored = (part: Part): Part => (part.type === 'image' && admitted.get(part.blob)) || part
  return entries.map((entry) => ('parts' in entry ? { ...entry, parts: entry.parts.map(stored) } : entry))
}
