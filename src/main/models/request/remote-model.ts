import { setTimeout as sleep } from 'node:timers/promises'
import type { Reply } from '#contract/messages'
import { type TurnFailure, TurnError } from '#contract/errors'
import type { Model, ModelLimits, ModelRequest, ReplyListener } from '../../agent/model'
import type { BlobStore } from '../../system/storage/blobs'
import type { Secrets } from '../../system/secrets/secrets'
import { type Endpoint, hostOf } from '../profiles/endpoint'
import { estimateUsage } from './estimate'
import { RequestError, failureOf } from './request-error'
import { usualIdleMs } from './exchange'
import { Negotiation, type ProtocolChoice } from './negotiation'
import { ranOutOfRoom } from './overflow'
import type { Answer, Delta } from '../protocols/protocol'
import { checkReplyLimit } from './reply-limit'
import { replyWarnings } from './reply-warnings'
import { Retries, RETRY_DELAYS, type RetryDelays } from './retries'
import { askingForProperCall, holdsToolMarkup } from '../protocols/tool-markup'

export interface RemoteModelOptions {
  endpoint: Endpoint
  model: string
  limits?: ModelLimits
  /** `auto`, the default: Responses for OpenAI and Azure, else Chat Completions, until the server objects. */
  protocol?: ProtocolChoice
  /** `false`: a note goes in place of each image. Absent: images are sent until the server refuses them. */
  vision?: boolean
  blobs: BlobStore
  secrets: Secrets
  fetch?: typeof fetch
  idleMs?: number
  delays?: RetryDelays
  /** How long an outage is waited out, and the base URLs that have answered in this run, which alone get that wait. */
  outage?: { ms: number; answered: Set<string> }
}

/** A model behind an HTTP endpoint: attempts, the waits between them, and stopping at any point. */
export class RemoteModel implements Model {
  readonly id: string
  readonly limits: ModelLimits
  readonly #options: RemoteModelOptions
  readonly #negotiation: Negotiation

  constructor(options: RemoteModelOptions) {
    this.#options = options
    this.id = options.model
    this.limits = options.limits ?? { contextWindow: null, maxOutputTokens: null }
    this.#negotiation = new Negotiation(options.endpoint.baseUrl, options.protocol ?? 'auto', options.vision)
  }

  /** `undefined` while neither the settings nor the server have said. */
  get hasVision(): boolean | undefined {
    return this.#negotiation.quirks.noImages ? false : this.#options.vision
  }

  async reply(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Reply> {
    let reply = await this.#persist(request, listener, signal)
    if (holdsToolMarkup(reply, request)) {
      const failure = this.#failure(
        new RequestError('incomplete', 'The model wrote a tool call as plain text.'),
      )
      listener.retrying({ attempt: 1, at: Date.now(), failure })
      reply = await this.#persist(askingForProperCall(request, reply), listener, signal)
    }
    if (reply.finish === 'interrupted') return reply
    const warnings = replyWarnings(reply, request, this.#negotiation.quirks)
    return warnings.length > 0 ? { ...reply, warnings } : reply
  }

  async #persist(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Reply> {
    const { model, endpoint, delays = RETRY_DELAYS, outage } = this.#options
    const source = { model, host: hostOf(endpoint.baseUrl) }
    const outageMs = outage?.answered.has(endpoint.baseUrl) ? outage.ms : 0
    const retries = new Retries(delays, outageMs)

    for (let attempt = 1; !signal.aborted; attempt++) {
      try {
        const answer = await this.#attempt(request, listener, signal)
        if (answer.finish !== 'interrupted') outage?.answered.add(endpoint.baseUrl)
        const usage = answer.usage ?? estimateUsage(request, answer)
        if (ranOutOfRoom(answer, usage, request, this.limits.contextWindow)) {
          throw new RequestError(
            'overflow',
            `The server had no room for a reply after ${usage.input} tokens.`,
          )
        }
        return { ...answer, ...source, usage }
      } catch (error) {
        const wait = retries.next(error)
        if (wait === null) throw new TurnError(this.#finalFailure(error, retries.elapsedMs))
        const until = outageMs > 0 ? Math.round(Date.now() + outageMs - retries.elapsedMs) : undefined
        listener.retrying({ attempt, at: Date.now() + wait, until, failure: this.#failure(error) })
        await sleep(wait, undefined, { signal }).catch(() => undefined)
      }
    }
    return { ...interrupted(), ...source }
  }

  #attempt(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Answer> {
    const { endpoint, model, blobs } = this.#options
    const idleMs = this.#options.idleMs ?? usualIdleMs(endpoint.baseUrl, request.effort)
    const connection = { endpoint, fetch: this.#options.fetch ?? fetch, idleMs }
    const soFar = interrupted()
    const onDelta = (delta: Delta): void => {
      if (signal.aborted) return
      soFar.text += delta.text ?? ''
      soFar.reasoning += delta.reasoning ?? ''
      checkReplyLimit(soFar.text.length + soFar.reasoning.length, 'characters')
      listener.delta(delta)
    }
    return new Promise((resolve, reject) => {
      const stop = (): void => resolve(soFar)
      signal.addEventListener('abort', stop)
      void this.#negotiation
        .attempt(request, { connection, model, blobs }, onDelta, signal)
        .then(resolve, reject)
        .finally(() => signal.removeEventListener('abort', stop))
    })
  }

  #failure(error: unknown): TurnFailure {
    return failureOf(error, this.#options.endpoint, this.#options.secrets)
  }

  #finalFailure(error: unknown, triedMs: number): TurnFailure {
    const failure = this.#failure(error)
    const asked = Math.round(((error instanceof RequestError && error.advice.afterMs) || 0) / 60_000)
    const tried = Math.round(triedMs / 60_000)
    if (asked >= 2) failure.detail += ` (The server asks for a wait of ${asked} minutes.)`
    else if (tried >= 2) failure.detail += ` (Coppice kept trying for ${tried} minutes.)`
    return failure
  }
}

function interrupted(): Answer {
  return { text: '', reasoning: '', calls: [], finish: 'interrupted' }
}
