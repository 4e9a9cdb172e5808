import { lstatSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { isStampIn, pathIn, type StatWorkerSetup } from './watch-list'

const { list, index, count, round, confirmed } = workerData as StatWorkerSetup

parentPort?.on('message', (current: number) => {
  for (let slot = confirmed.length - 1 - index; slot >= 0; slot -= count) {
    if (Atomics.load(round, 0) !== current) return
    try {
      if (isStampIn(list, slot, lstatSync(pathIn(list, slot)))) Atomics.store(confirmed, slot, current)
    } catch {
      // The walk looks for itself at whatever is not confirmed.
    }
  }
})
