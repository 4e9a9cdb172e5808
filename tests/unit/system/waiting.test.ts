import { expect, test } from 'vitest'
import { waitFor } from '../../../src/main/system/waiting'

test('work that fails after the signal was already aborted leaves no unhandled rejection', async () => {
  const unhandled: unknown[] = []
  const note = (error: unknown) => void unhandled.push(error)
  process.on('unhandledRejection', note)
  const outcome = await waitFor(Promise.reject(new Error('stopped')), 1000, AbortSignal.abort())
  await new Promise((resolve) => setImmediate(resolve))
  process.off('unhandledRejection', note)
  expect([outcome, unhandled]).toEqual(['aborted', []])
})
