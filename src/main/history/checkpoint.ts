import path from 'node:path'
import { z } from 'zod'
import type { Entry } from '#contract/entries'
import { type FileState, fileStateSchema } from '#contract/journal'
import { repositoryTop } from '../git/repository'
import type { Git } from '../git/git'
import { listUncommitted } from '../git/status'
import type { BlobStore } from '../system/storage/blobs'
import type { Secrets } from '../system/secrets/secrets'
import { readVersion } from '../system/storage/file-state'
import { logged } from '../system/log'

const MAX_FILES = 1000
const MAX_BYTES = 50 * 1024 * 1024

/** What was uncommitted when a message was sent. Paths are relative to the project, with `/`. */
const checkpointSchema = z.object({
  version: z.literal(1),
  files: z.array(z.object({ path: z.string(), state: fileStateSchema })),
  isWhole: z.boolean(),
})
type Checkpoint = z.infer<typeof checkpointSchema>

interface CheckpointOptions {
  root: string
  git: Git
  blobs: BlobStore
  secrets: Secrets
  signal: AbortSignal
}

/** Stores the uncommitted files, and returns the hash of their list. `null` outside a repository. */
export async function takeCheckpoint(options: CheckpointOptions): Promise<string | null> {
  const { root, git, blobs, secrets, signal } = options
  const top = await repositoryTop(root)
  if (!top) return null
  const changes = await listUncommitted({ ...git, signal }, { everyFile: true })
  const files: Checkpoint['files'] = []
  let bytesLeft = MAX_BYTES
  for (const change of changes.slice(0, MAX_FILES)) {
    signal.throwIfAborted()
    const file = path.join(top, change.path)
    const version = await readVersion(file).catch(logged('read a file for a checkpoint'))
    const content = version?.content
    if (!version || [...secrets.keys].some((key) => content?.includes(key))) continue
    if (content && (bytesLeft -= content.length) < 0) break
    if (content) await blobs.put(content, file)
    files.push({ path: path.relative(root, file).split(path.sep).join('/'), state: version.state })
  }
  const checkpoint: Checkpoint = { version: 1, files, isWhole: files.length === changes.length }
  return blobs.put(Buffer.from(JSON.stringify(checkpoint)))
}

async function readCheckpoint(hash: string, blobs: BlobStore): Promise<Checkpoint | null> {
  const bytes = await blobs.get(hash)
  return bytes && (checkpointSchema.safeParse(JSON.parse(bytes.toString())).data ?? null)
}

export interface PastFiles {
  /** The commit that HEAD was at, and how the files differed from it, by absolute path. */
  head: string | undefined
  files: Map<string, FileState>
  /** False where only the agent's own changes are known. */
  isExact: boolean
}

/** The files as they were after the first `length` entries, or as the message that follows them found them. */
export async function filesAt(
  entries: readonly Entry[],
  length: number,
  root: string,
  blobs: BlobStore,
): Promise<PastFiles> {
  const start = entries.findLastIndex((entry, at) => at <= length && entry.type === 'user')
  const message = entries[start]
  const next = entries.slice(start + 1).find(({ type }) => type === 'checkpoint' || type === 'user')
  const checkpoint = next?.type === 'checkpoint' ? await readCheckpoint(next.files, blobs) : null

  const files = new Map<string, FileState>()
  for (const file of checkpoint?.files ?? []) files.set(path.join(root, file.path), file.state)
  for (const entry of entries.slice(checkpoint ? start : 0, length)) {
    if (entry.type === 'changes') for (const change of entry.files) files.set(change.path, change.after)
  }
  const head = message?.type === 'user' ? message.head : undefined
  return { head, files, isExact: checkpoint?.isWhole === true }
}
