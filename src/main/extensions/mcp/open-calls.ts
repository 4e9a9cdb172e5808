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
  /** The open questions that are shown for this call. */
  questions: Set<Elicitation>
  /** Another call has been given up meanwhile, and the server may still be working on that one. */
  hasSeenAbandoned: boolean
  /** Starts the time limit again, or stops it while the user is being asked. */
  resetTimer(): void
}

export type ElicitationResult = Omit<ElicitationAnswer, 'kind'>

/** The calls that one server is working on: their time limits, and which of them a question belongs to. */
export class OpenCalls {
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
      questions: new Set(),
      hasSeenAbandoned: false,
      resetTimer: () => {
        clearTimeout(timer)
        // All calls wait, since a question may have gone to another call than its own.
        if (!ending.signal.aborted && this.#calls.every(({ questions }) => questions.size === 0))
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
      for (const other of this.#calls) other.hasSeenAbandoned ||= cancelling.signal.aborted
      if (call.questions.size > 0) this.#resetTimers()
      if (this.#calls.length === 0) this.#context.disable()
    }
  }

  /**
   * Asks in the session of the call. Where the transport does not name the call, it asks in each session that may be
   * meant, and the first answer counts. `withdrawn` aborts when the server no longer waits for the answer.
   */
  async ask(asked: Elicitation, withdrawn: AbortSignal): Promise<ElicitationResult> {
    const known = this.#context.getStore()
    const open = known ? [known] : this.#calls
    const isShared = !known && (open.length > 1 || open.some(({ hasSeenAbandoned }) => hasSeenAbandoned))
    // A call that waits for the answer to a question of its own is unlikely to ask another.
    const working = open.filter(({ questions }) => [...questions].every((one) => one.isShared))
    const answered = new AbortController()
    const signal = AbortSignal.any([withdrawn, answered.signal])
    let result: ElicitationResult = { action: 'cancel' }
    await Promise.all(
      (working.length > 0 ? working : open).map(async (call) => {
        const answer = await this.#askIn(call, { ...asked, isShared }, signal)
        if (answered.signal.aborted || answer === 'ended') return
        result = answer ?? { action: 'decline' }
        if (answer) answered.abort()
      }),
    )
    return result
  }

  /** `null` where the call has no user to ask. */
  async #askIn(
    call: OpenCall,
    request: Elicitation,
    withdrawn: AbortSignal,
  ): Promise<ElicitationResult | 'ended' | null> {
    const signal = AbortSignal.any([withdrawn, call.ended])
    let content: ElicitationResult['content']
    call.questions.add(request)
    this.#resetTimers()
    try {
      const answer = await call.caller.elicit(request, signal, async (given) => {
        if (given.action === 'accept' && request.mode === 'form')
          content = completeContent(request.fields, given.content)
      })
      return answer && { action: answer.action, ...(answer.action === 'accept' && { content }) }
    } catch (error) {
      if (signal.aborted) return 'ended'
      throw error
    } finally {
      call.questions.delete(request)
      this.#resetTimers()
    }
  }

  #resetTimers(): void {
    for (const call of this.#calls) call.resetTimer()
  }
}
