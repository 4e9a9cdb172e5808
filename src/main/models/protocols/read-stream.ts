import { RequestError } from '../request/request-error'
import type { Answer } from './protocol'

/** How long the usage may take after the finish reason. Some servers never close the stream. */
const USAGE_WAIT_MS = 5000

interface Assembler {
  readonly finished: boolean
  add(event: unknown): void
  finish(): Answer
}

/** Reads a stream to its end, for protocols in which the usage may follow the finish reason. */
export async function readStream(
  open: (stop: AbortSignal) => AsyncIterable<unknown>,
  assembler: Assembler,
  stop: AbortSignal,
): Promise<Answer> {
  const usageTimeout = new AbortController()
  let usageWait: NodeJS.Timeout | undefined
  try {
    for await (const event of open(AbortSignal.any([stop, usageTimeout.signal]))) {
      assembler.add(event)
      clearTimeout(usageWait)
      if (assembler.finished) usageWait = setTimeout(() => usageTimeout.abort(), USAGE_WAIT_MS)
    }
  } catch (error) {
    // After the finish reason, a broken connection costs only the usage.
    if (!(assembler.finished && error instanceof RequestError && ['incomplete', 'away'].includes(error.kind)))
      throw error
  } finally {
    clearTimeout(usageWait)
  }
  return assembler.finish()
}
