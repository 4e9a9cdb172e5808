import { parentPort } from 'node:worker_threads'
import type { FileChange, Gap } from '#contract/journal'
import type { Environment } from '../system/shell/variables'

/** What the scanner's thread is started with. */
export interface ScannerSetup {
  root: string
  /** Our own storage, should it lie in the project. */
  skipped: string[]
  /** Home folders. They and their parents are too wide to scan. */
  homes: string[]
  blobFolder: string
  snapshotFolder: string
  /** Where files that are too large to copy are held while a command runs. */
  heldFolder: string
  /** Where the thread saves its snapshots, so that another process can compare them after a crash. */
  savedFile: string
  /** The one file that the thread writes to before a rename, so that ending it leaves a known leftover. */
  temporary: string
}

export interface Findings {
  files: FileChange[]
  gaps: Gap[]
}

/** A real path that a command line shows that it changes. `changed` loses nothing: a move or an append. */
export interface NamedPath {
  path: string
  how: 'removed' | 'overwritten' | 'changed'
}

/** What a snapshot must be able to bring back, besides the project. */
export interface Coverage {
  /** The added folders. */
  folders: string[]
  named: NamedPath[]
  /** The command can change nothing but the named paths. */
  isComplete: boolean
}

/** Where a snapshot is on disk. */
export interface SavedSnapshot {
  file: string
  line: number
  /** Where the project was then, if it has been moved since. */
  movedFrom?: string
}

export interface ScanRequest {
  type: 'scan'
  /** The snapshot is held under this number until it is released. */
  snapshot: number
  /** The snapshot that it will be compared with. */
  earlier?: number
  /** Absent where no command or job follows the snapshot. */
  coverage?: Coverage
  quotaBytes: number
  keys: string[]
}

export type ScannerRequest =
  | ScanRequest
  /** Reads a snapshot that a killed process saved. */
  | { type: 'load'; snapshot: number; saved: SavedSnapshot }
  /** `since` is the file system's time from just before the earlier snapshot. */
  | { type: 'compare'; before: number; after: number; since: number; environment: Environment }
  | { type: 'release'; snapshot: number }

/** Each request gets one, in order. A request that failed gives a gap that says why. */
export interface ScannerReply extends Findings {
  storedBytes: number
  saved?: SavedSnapshot
}

/** A failure that the scanner's thread could work around. The thread has no log, so the main thread logs the error. */
export interface ScannerError {
  action: string
  error: unknown
}

export function reportError(action: string, error: unknown): void {
  parentPort?.postMessage({ action, error } satisfies ScannerError)
}
