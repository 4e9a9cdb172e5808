export type WaitOutcome = 'done' | 'timeout' | 'aborted'

/** A time limit is counted in steps, so that a computer's sleep uses up one step at most. */
const STEP_MS = 1000

/** Waits for `work` to settle, but no longer than the limit or the signal allow. Leaves no timer behind. */
export function waitFor(
  work: Promise<unknown>,
  limitMs: number | null,
  signal?: AbortSignal,
): Promise<WaitOutcome> {
  return new Promise((resolve) => {
    const finish = (outcome: WaitOutcome): void => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', onAbort)
      resolve(outcome)
    }
    const onAbort = (): void => finish('aborted')
    const onSettled = (): void => finish('done')
    let timer: NodeJS.Timeout | undefined
    const count = (left: number): void => {
      const step = Math.min(left, STEP_MS)
      timer = setTimeout(() => (left > step ? count(left - step) : finish('timeout')), step)
    }
    if (limitMs !== null) count(limitMs)
    signal?.addEventListener('abort', onAbort)
    // Also after an abort, so that a later failure of `work` is not an unhandled rejection.
    work.then(onSettled, onSettled)
    if (signal?.aborted) onAbort()
  })
}
