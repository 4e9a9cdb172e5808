import type { Readable } from 'node:stream'
import { finished } from 'node:stream/promises'
import type { Launch, ProcessTree } from './process-tree'
import type { Processes } from './processes'
import { waitFor, type WaitOutcome } from '../waiting'

/** A daemon that the program started, such as a signing agent, may hold the output open. */
const DRAIN_MS = 500

interface RunLimits {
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

const MAX_OUTPUT_CHARACTERS = 1_000_000

/** Runs a program on some input. Throws where it cannot start, or is ended at the limit or the signal. */
export async function runWithInput(
  processes: Processes,
  launch: Launch,
  input: string,
  limits: RunLimits,
): Promise<{ code: number | null; output: string; errors: string }> {
  const tree = await processes.start({ ...launch, pipes: 'all' })
  const [output, errors] = tree.outputs.map((stream) => keepLatestText(stream, MAX_OUTPUT_CHARACTERS))
  tree.input?.end(input)
  const { ending, code } = await runToEnd(tree, limits)
  if (ending !== 'done')
    throw new Error(
      ending === 'timeout' ? `It was ended after ${limits.limitMs / 1000} s.` : 'It was stopped.',
    )
  return { code, output: output?.() ?? '', errors: errors?.() ?? '' }
}

/** Reads a stream to its end and keeps only the last of it. */
export function keepLatestText(stream: Readable | undefined, characters: number): () => string {
  let text = ''
  stream?.setEncoding('utf8').on('data', (chunk: string) => (text = (text + chunk).slice(-characters)))
  stream?.on('error', () => undefined)
  return () => text
}
