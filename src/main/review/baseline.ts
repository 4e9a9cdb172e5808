import type { FileState } from '#contract/journal'
import type { ChangedFile } from '#contract/review'
import type { ChangeCounts } from '../workspace/text/diffs'
import type { Version } from './versions'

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
