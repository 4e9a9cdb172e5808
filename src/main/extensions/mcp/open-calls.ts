import { AsyncLocalStorage } from 'node:async_hooks'
import type { RequestOptions } from '@modelcontextprotocol/sdk/shared/protocol.js'
import type { Elicitation, ElicitationAnswer } from '#contract/mcp-elicitation'
import { completeContent } from './elicitation'

/** The SDK's own time limit cannot be paused, so it is set to the longest that a timer takes. */
const NEVER_MS = 2 ** 31 - 1

/** Gives `null` where there is no user to ask. While `accept` rejects an answer, the question stays open. */
export type Elicit = (
  request: Elicitation,
  signal: AbortSignal,
  accept?: (answer: ElicitationAnswer) => Promise<void>,
) => Promise<ElicitationAnswer | null>

/** The session's side of a call. */
export interface Caller {
  signal: AbortSignal
  elicit: Elicit
  showOutput: (output: string) => void
}

interface OpenCall {
  caller: Caller
  ended: AbortSignal
  questions: number
  /** Starts the time limit again, or stops it while the user is being asked. */
  resetTimer(): void
}

export type ElicitationResult = Omit<ElicitationAnswer, 'kind'>

/** The calls that one server is working on: their time limits, and which of them a question belongs to. */
export class OpenCalls {
  /** The newest first. */
  #calls: OpenCall[] = []
  /** Over streamable HTTP a question arrives in the response to its call, and so in that call's context. */
  readonly #context = new AsyncLocalStorage<OpenCall>()

  constructor(private readonly limitMs: number) {}

  async run<Value>(caller: Caller, work: (options: RequestOptions) => Promise<Value>): Promise<Value> {
    caller.signal.throwIfAborted()
    const [ending, cancelling] = [new AbortController(), new AbortController()]
    const timeUp = `The server gave no answer or progress for ${this.limitMs / 1000} s. Its "timeout" sets that, in milliseconds.`
    let timer: NodeJS.Timeout | undefined
    const call: OpenCall = {
      caller,
      ended: ending.signal,
      questions: 0,
      resetTimer: () => {
        clearTimeout(timer)
        // All calls wait, since a question may have gone to another call than its own.
        if (!ending.signal.aborted && this.#calls.every(({ questions }) => questions === 0))
          timer = setTimeout(() => cancelling.abort(timeUp), this.limitMs)
      },
    }
    // The SDK would also tell the server to cancel a call that has long finished.
    caller.signal.addEventListener('abort', () => cancelling.abort('Stopped.'), { signal: ending.signal })
    this.#calls = [call, ...this.#calls]
    call.resetTimer()
    const options: RequestOptions = {
      signal: cancelling.signal,
      timeout: NEVER_MS,
      onprogress({ progress, total, message }) {
        call.resetTimer()
        caller.showOutput(message ?? [progress, total].filter(Boolean).join(' / '))
      },
    }
    try {
      return await this.#context.run(call, work, options)
    } finally {
      ending.abort()
      clearTimeout(timer)
      this.#calls = this.#calls.filter((one) => one !== call)
      if (call.questions > 0) this.#resetTimers()
      if (this.#calls.length === 0) this.#context.disable()
    }
  }

  /** Asks in the session of the call. `withdrawn` aborts when the server no longer waits for the answer. */
  async ask(request: Elicitation, withdrawn: AbortSignal): Promise<ElicitationResult> {
    const known = this.#context.getStore()
    // Other transports do not say which call asks. The newest that is not asking yet is the likeliest.
    const candidates = known ? [known] : this.#calls.toSorted((one, other) => one.questions - other.questions)
    for (const call of candidates) {
      const result = await this.#askIn(call, request, withdrawn)
      if (result) return result
      if (call.caller.signal.aborted) break
    }
    return { action: 'cancel' }
  }

  /** `null` if the call ends before the user has answered. */
  async #askIn(
    call: OpenCall,
    request: Elicitation,
    withdrawn: AbortSignal,
  ): Promise<ElicitationResult | null> {
    const signal = AbortSignal.any([withdrawn, call.ended])
    let content: ElicitationResult['content']
    call.questions += 1
    this.#resetTimers()
    try {
      const answer = await call.caller.elicit(request, signal, async (given) => {
        if (given.action === 'accept' && request.mode === 'form')
          content = completeContent(request.fields, given.content)
      })
      return answer?.action === 'accept'
        ? { action: 'accept', content }
        : { action: answer?.action ?? 'decline' }
    } catch (error) {
      if (signal.aborted) return null
      throw error
    } finally {
      call.questions -= 1
      this.#resetTimers()
    }
  }

  #resetTimers(): void {
    for (const call of this.#calls) call.resetTimer()
  }
}
