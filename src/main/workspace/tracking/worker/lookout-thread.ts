import { lstatSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { hasSameStamp, type Stamp } from './tree'

export interface LookoutSetup {
  /** Each file with its place in `confirmed`, in the order in which to look at them. */
  files: (Stamp & { path: string; slot: number })[]
  /** Holds the number of the scan that is under way, or 0. Shared. */
  round: Int32Array
  /** For each file, the latest scan during which it was seen unchanged. Shared. */
  confirmed: Int32Array
}

const { files, round, confirmed } = workerData as LookoutSetup

parentPort?.on('message', (current: number) => {
  for (const file of files) {
    if (Atomics.load(round, 0) !== current) return
    try {
      if (hasSameStamp(file, lstatSync(file.path))) Atomics.store(confirmed, file.slot, current)
    } catch {
      // The walk looks for itself at whatever is not confirmed.
    }
  }
})
