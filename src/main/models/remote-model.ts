import { setTimeout as sleep } from 'node:timers/promises'
import type { Reply } from '#contract/messages'
import { type Failure, FailureError } from '#contract/problems'
import type { Model, ModelLimits, ModelRequest, ReplyListener } from '../agent/model'
import type { BlobStore } from '../system/blobs'
import type { Secrets } from '../system/secrets'
import { ChatProtocol } from './chat/chat-protocol'
import { type Endpoint, hostOf } from './endpoint'
import { estimateUsage } from './estimate'
import { Fault, failureOf } from './fault'
import type { Answer, Delta, Protocol } from './protocol'
import { Retries, RETRY_DELAYS, type RetryDelays } from './retries'

/** A local model can take minutes to read a long prompt. Node's `fetch` would not wait longer than this. */
const IDLE_MS = 300_000

export interface RemoteModelOptions {
  endpoint: Endpoint
  model: string
  limits?: ModelLimits
  /** `auto`, the default: Responses for OpenAI and Azure, else Chat Completions, until the server objects. */
  protocol?: 'auto' | 'chat' | 'responses'
  /** `false`: a note goes in place of each image. Absent: images are sent until the server refuses them. */
  vision?: boolean
  blobs: BlobStore
  secrets: Secrets
  fetch?: typeof fetch
  idleMs?: number
  delays?: RetryDelays
}

/** A model behind an HTTP endpoint: attempts, the waits between them, and stopping at any point. */
export class RemoteModel implements Model {
  readonly limits: ModelLimits
  readonly #options: RemoteModelOptions
  readonly #protocol: Protocol

  constructor(options: RemoteModelOptions) {
    const { endpoint, model, blobs, idleMs = IDLE_MS } = options
    this.#options = options
    this.limits = options.limits ?? { contextWindow: null, maxOutputTokens: null }
    this.#protocol = new ChatProtocol({ endpoint, idleMs, fetch: options.fetch ?? fetch }, model, blobs)
  }

  async reply(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Reply> {
    const { model, endpoint, delays = RETRY_DELAYS } = this.#options
    const source = { model, host: hostOf(endpoint.baseUrl) }
    const retries = new Retries(delays)

    for (let attempt = 1; !signal.aborted; attempt++) {
      try {
        const answer = await this.#attempt(request, listener, signal)
        return { ...answer, ...source, usage: answer.usage ?? estimateUsage(request, answer) }
      } catch (error) {
        const wait = retries.next(error)
        if (wait === null) throw new FailureError(this.#finalFailure(error))
        listener.retrying({ attempt, at: Date.now() + wait, failure: this.#failure(error) })
        await sleep(wait, undefined, { signal }).catch(() => undefined)
      }
    }
    return { ...interrupted(), ...source }
  }

  #attempt(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Answer> {
    const soFar = interrupted()
    const onDelta = (delta: Delta): void => {
      if (signal.aborted) return
      soFar.text += delta.text ?? ''
      soFar.reasoning += delta.reasoning ?? ''
      listener.delta(delta)
    }
    return new Promise((resolve, reject) => {
      const stop = (): void => resolve(soFar)
      signal.addEventListener('abort', stop)
      void this.#protocol
        .attempt(request, onDelta, signal)
        .then(resolve, reject)
        .finally(() => signal.removeEventListener('abort', stop))
    })
  }

  #failure(error: unknown): Failure {
    return failureOf(error, this.#options.endpoint, this.#options.secrets)
  }

  #finalFailure(error: unknown): Failure {
    const failure = this.#failure(error)
    const minutes = Math.round(((error instanceof Fault && error.advice.afterMs) || 0) / 60_000)
    if (minutes < 2) return failure
    return { ...failure, detail: `${failure.detail} (The server asks for a wait of ${minutes} minutes.)` }
  }
}

function interrupted(): Answer {
  return { text: '', reasoning: '', calls: [], finish: 'interrupted' }
}
