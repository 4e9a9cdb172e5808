import os from 'node:os'
import { setTimeout as delay } from 'node:timers/promises'

const SAMPLE_MS = 500
/** The share of all processors that must be free. */
const IDLE_SHARE = 0.4
/** A machine that is never idle must not put the work off for ever. */
const MAX_WAIT_FOR_PROCESSORS_MS = 20_000
const MAX_WAIT_FOR_AGENTS_MS = 3 * 60_000

/** Unlike the load average, these times exist on Windows too. */
function readProcessorTimes(): { idle: number; total: number } {
  const all = os.cpus().map(({ times }) => times)
  return {
    idle: all.reduce((sum, { idle }) => sum + idle, 0),
    total: all.flatMap((times) => Object.values(times)).reduce((sum, time) => sum + time, 0),
  }
}

interface IdleOptions {
  /** When the work was first put off, by `performance.now()`. */
  since: number
  isAgentBusy: () => boolean
  signal: AbortSignal
}

/** Waits until no agent needs the machine and the processors are partly free, but not for ever. */
export async function waitUntilIdle({ since, isAgentBusy, signal }: IdleOptions): Promise<void> {
  let isFree = false
  for (;;) {
    const waited = performance.now() - since
    if (isAgentBusy() ? waited > MAX_WAIT_FOR_AGENTS_MS : isFree || waited > MAX_WAIT_FOR_PROCESSORS_MS)
      return
    const before = readProcessorTimes()
    await delay(SAMPLE_MS, undefined, { signal })
    const after = readProcessorTimes()
    isFree = after.idle - before.idle >= IDLE_SHARE * (after.total - before.total)
  }
}
