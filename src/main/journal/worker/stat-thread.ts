import { lstatSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { isStampIn, pathIn, type WatchList } from './watch-list'

export interface LookoutSetup {
  list: WatchList
  /** The lookouts take turns, from the end of the list. */
  index: number
  count: number
  /** Holds the number of the scan that is under way, or 0. Shared. */
  round: Int32Array
  /** For each file, the latest scan during which it was seen unchanged. Shared. */
  confirmed: Int32Array
}

const { list, index, count, round, confirmed } = workerData as LookoutSetup

parentPort?.on('message', (current: number) => {
  for (
    let slot = confirmed.length - 1 - index;
    slot >= 0 && Atomics.load(round, 0) === current;
    slot -= count
  ) {
    try {
      if (isStampIn(list, slot, lstatSync(pathIn(list, slot)))) Atomics.store(confirmed, slot, current)
    } catch {
      // The walk looks for itself at whatever is not confirmed.
    }
  }
})
