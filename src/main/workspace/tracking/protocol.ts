import type { FileChange, Gap } from '#contract/journal'
import type { Environment } from '../../system/variables'

/** What the scanner's thread is started with. */
export interface ScannerSetup {
  root: string
  /** Our own storage, should it lie in the project. */
  skipped: string[]
  blobFolder: string
  snapshotFolder: string
  /** The one file that the thread writes to before a rename, so that ending it leaves a known leftover. */
  temporary: string
}

export interface Findings {
  files: FileChange[]
  gaps: Gap[]
}

export type ScannerRequest =
  /** Takes a snapshot, which is held under `snapshot` until it is released. */
  | { type: 'scan'; snapshot: number; maxBytes: number; keys: string[] }
  /** `since` is the file system's time from just before the earlier snapshot. */
  | { type: 'compare'; before: number; after: number; since: number; environment: Environment }
  | { type: 'release'; snapshot: number }

/** Each request gets one, in order. A request that failed gives a gap that says why. */
export interface ScannerReply extends Findings {
  storedBytes: number
}
