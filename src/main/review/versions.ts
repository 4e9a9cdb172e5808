import type { Stats } from 'node:fs'
import { lstat, readlink } from 'node:fs/promises'
import type { FileState } from '#contract/journal'
import type { ChangedFile, Content } from '#contract/review'
import { unlessMissing } from '../system/errors'
import { readStart } from '../system/fs/read'
import { detectImageType } from '../system/images/images'
import { sha256 } from '../system/storage/blobs'
import { MAX_RECORDED_BYTES, PERMISSION_BITS } from '../system/storage/file-state'
import { findFalseParent } from '../undo/real-parents'
import { MAX_EDIT_BYTES } from '../workspace/files/files'
import type { ChangeCounts } from '../workspace/text/diffs'
import { withLineFeeds } from '../workspace/text/line-endings'
import { decodeText, type Encodings } from '../workspace/text/text'

/** A file as it is or was, from the disk, the journal or git. A link's bytes are its target. */
export type Version =
  | { kind: 'file'; bytes: Buffer; mode: number }
  | { kind: 'link'; bytes: Buffer }
  | { kind: 'large' | 'binary'; size: number }
  | { kind: 'absent' | 'folder' | 'lost' }

export const ABSENT: Version = { kind: 'absent' }

/** Follows no link, not even one that has taken a folder's place. */
export async function readDiskVersion(file: string): Promise<Version> {
  const stats = (await findFalseParent(file)) ? null : await unlessMissing(lstat(file))
  return stats ? readFoundVersion(file, stats) : ABSENT
}

/** The same for a caller that has looked at the file, and at the folders above it. */
export async function readFoundVersion(file: string, stats: Stats): Promise<Version> {
  if (stats.isDirectory()) return { kind: 'folder' }
  if (stats.isSymbolicLink()) return { kind: 'link', bytes: await readlink(file, 'buffer') }
  if (!stats.isFile()) return { kind: 'binary', size: stats.size }
  if (stats.size > MAX_RECORDED_BYTES) return { kind: 'large', size: stats.size }
  const bytes = await unlessMissing(readStart(file, MAX_RECORDED_BYTES + 1))
  return bytes ? { kind: 'file', bytes, mode: stats.mode & PERMISSION_BITS } : ABSENT
}

export function toContent(version: Version, encodings: Encodings): Content {
  if (version.kind === 'link') return { kind: 'link', target: version.bytes.toString() }
  if (version.kind !== 'file') return version

  const { bytes, mode } = version
  const size = bytes.length
  const mediaType = detectImageType(bytes)
  if (mediaType) return { kind: 'image', url: `data:${mediaType};base64,${bytes.toString('base64')}`, size }
  if (size > MAX_EDIT_BYTES) return { kind: 'large', size }
  const decoded = decodeText(bytes, encodings)
  if (!decoded) return { kind: 'binary', size }
  const { text, encoding, bom, lossless } = decoded
  const editable = lossless && (mode & 0o222) !== 0
  return { kind: 'text', text: withLineFeeds(text), hash: sha256(bytes), editable, encoding, bom, lossless }
}

/** A file that is not as it was. Paths are absolute. */
export interface Difference {
  file: string
  from?: string
  status: ChangedFile['status']
  isLink: boolean
  /** The file on disk. */
  state(): Promise<FileState>
  counts(now: FileState): Promise<ChangeCounts>
  /** Whether a recorded state of the file is the earlier version. */
  isEarlier(state: FileState): Promise<boolean>
}

/** The earlier side of a scope. */
export interface Baseline {
  differences(): Promise<Difference[]>
  earlier(file: string): Promise<Version>
  /** For each file, the time before which its changes are part of the baseline. None precedes `oldest`. */
  startTimes(oldest: number): Promise<(file: string) => number>
}
