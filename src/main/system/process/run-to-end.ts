import { finished } from 'node:stream/promises'
import type { ProcessTree } from './process-tree'
import { waitFor, type WaitOutcome } from '../waiting'

/** A daemon that the program started, such as a signing agent, may hold the output open. */
const DRAIN_MS = 500

export interface RunLimits {
  limitMs: number
  signal: AbortSignal
  /** Also ends what a program that has exited leaves running. */
  endsAll?: boolean
}

/** Waits for a program whose output is being read, and ends it at the limit or the signal. */
export async function runToEnd(
  tree: ProcessTree,
  { limitMs, signal, endsAll }: RunLimits,
): Promise<{ ending: WaitOutcome; code: number | null }> {
  const drained = Promise.allSettled(tree.outputs.map((stream) => finished(stream, { writable: false })))
  const ending = await waitFor(tree.exited, limitMs, signal)
  if (ending !== 'done' || endsAll) await tree.end()
  const { code } = await tree.exited
  await waitFor(drained, DRAIN_MS)
  // Asking lets go of a tree that has ended.
  await tree.isRunning()
  return { ending, code }
}
