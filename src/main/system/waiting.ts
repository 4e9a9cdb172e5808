export type WaitOutcome = 'done' | 'timeout' | 'aborted'

/** Waits for `work` to settle, but no longer than the limit or the signal allow. Leaves no timer behind. */
export function waitFor(
  work: Promise<unknown>,
  limitMs: number | null,
  signal?: AbortSignal,
): Promise<WaitOutcome> {
  if (signal?.aborted) return Promise.resolve('aborted')
  return new Promise((resolve) => {
    const finish = (outcome: WaitOutcome): void => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', onAbort)
      resolve(outcome)
    }
    const onAbort = (): void => finish('aborted')
    const onSettled = (): void => finish('done')
    const timer = limitMs === null ? undefined : setTimeout(finish, limitMs, 'timeout')
    signal?.addEventListener('abort', onAbort)
    work.then(onSettled, onSettled)
  })
}
