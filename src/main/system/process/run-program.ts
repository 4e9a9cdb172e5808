import type { Readable } from 'node:stream'
import { finished } from 'node:stream/promises'
import { StringDecoder } from 'node:string_decoder'
import { waitFor, type WaitOutcome } from '../waiting'
import type { Launch } from './process-tree'
import type { Processes } from './processes'

/** A daemon that the program started, such as a signing agent, may hold the output open. */
const DRAIN_MS = 500
const MAX_OUTPUT_CHARACTERS = 1_000_000

interface RunOptions {
  limitMs: number
  signal: AbortSignal
  /** Also ends what a program that has exited leaves running. */
  endsAll?: boolean
  /** With an input, the program's errors are kept apart from its output. */
  input?: string
  /** Gets the output as it comes. `stream` tells the program's pipes apart. */
  onOutput?: (chunk: Buffer, stream: number) => void
}

interface FinishedProgram {
  ending: WaitOutcome
  code: number | null
  output: string
  errors: string
}

/** Runs a program until it exits, and ends it at the time limit or the signal. Throws only if it cannot start. */
export async function runProgram(
  processes: Processes,
  launch: Launch,
  { limitMs, signal, endsAll, input, onOutput }: RunOptions,
): Promise<FinishedProgram> {
  const tree = await processes.start(input === undefined ? launch : { ...launch, pipes: 'all' })
  const texts = { output: '', errors: '' }
  for (const [index, stream] of tree.outputs.entries()) {
    const name = input !== undefined && index === 1 ? 'errors' : 'output'
    const decoder = new StringDecoder()
    stream.on('data', (chunk: Buffer) => {
      texts[name] = (texts[name] + decoder.write(chunk)).slice(-MAX_OUTPUT_CHARACTERS)
      onOutput?.(chunk, index)
    })
  }
  const drained = Promise.allSettled(tree.outputs.map((stream) => finished(stream, { writable: false })))
  tree.input?.end(input)
  const ending = await waitFor(tree.exited, limitMs, signal)
  if (ending !== 'done' || endsAll) await tree.end()
  const { code } = await tree.exited
  await waitFor(drained, DRAIN_MS)
  for (const stream of tree.outputs) stream.removeAllListeners('data')
  // This check also releases a tree that has ended.
  await tree.isRunning()
  return { ending, code, ...texts }
}

/** Like `runProgram`, but also throws where the program had to be ended. */
export async function runWithInput(
  processes: Processes,
  launch: Launch,
  input: string,
  options: RunOptions,
): Promise<FinishedProgram> {
  const result = await runProgram(processes, launch, { ...options, input })
  if (result.ending === 'timeout') throw new Error(`It was ended after ${options.limitMs / 1000} s.`)
  if (result.ending === 'aborted') throw new Error('It was stopped.')
  return result
}

/** Reads a stream for as long as it is open, and keeps only the last characters. A broken pipe just ends the text. */
export function keepLatestText(stream: Readable | undefined, characters: number): () => string {
  let text = ''
  stream?.setEncoding('utf8').on('data', (chunk: string) => (text = (text + chunk).slice(-characters)))
  stream?.on('error', () => undefined)
  return () => text
}
