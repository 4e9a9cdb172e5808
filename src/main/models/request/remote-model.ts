import { setTimeout as sleep } from 'node:timers/promises'
import type { Reply } from '#contract/messages'
import { TurnError, type TurnFailure } from '#contract/errors'
import type { ProtocolChoice } from '#contract/model-options'
import type { Model, ModelLimits, ModelRequest, ReplyListener } from '../../agent/model'
import { tokensInReply, tokensInRequest } from '../../agent/tokens'
import type { Secrets } from '../../system/secrets/secrets'
import type { BlobStore } from '../../system/storage/blobs'
import type { Endpoint } from '../profiles/endpoint'
import type { Answer, Delta, Quirks } from '../protocols/protocol'
import { usualIdleMs } from './exchange'
import { Negotiation } from './negotiation'
import { askForProperCall, findWarnings, holdsToolMarkup, isWindowFull } from './reply-checks'
import { checkReplyLimit, RequestError, toTurnFailure } from './request-error'
import { Retries, RETRY_DELAYS, type RetryDelays } from './retries'

export interface RemoteModelOptions {
  endpoint: Endpoint
  model: string
  limits?: ModelLimits
  /** `auto`, the default, starts with the usual protocol for the address and switches if the server asks. */
  protocol?: ProtocolChoice
  /** `false`: a note goes in place of each image. Absent: images are sent until the server refuses them. */
  vision?: boolean
  /** What is known before any refusal. */
  quirks?: Quirks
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
  readonly #host: string
  readonly #negotiation: Negotiation

  constructor(private readonly options: RemoteModelOptions) {
    this.id = options.model
    this.#host = new URL(options.endpoint.baseUrl).host
    this.limits = options.limits ?? { contextWindow: null, maxOutputTokens: null }
    this.#negotiation = new Negotiation(
      options.endpoint.baseUrl,
      options.model,
      options.protocol ?? 'auto',
      options.vision,
    )
    Object.assign(this.#negotiation.quirks, options.quirks)
  }

  /** `undefined` while it is known from neither the settings nor the server. */
  get hasVision(): boolean | undefined {
    return this.#negotiation.quirks.noImages ? false : this.options.vision
  }

  async reply(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Reply> {
    let reply = await this.#sendWithRetries(request, listener, signal)
    if (holdsToolMarkup(reply, request)) {
      const failure = this.#failure(
        new RequestError('incomplete', 'The model wrote a tool call as plain text.'),
      )
      listener.retrying({ attempt: 1, at: Date.now(), failure })
      reply = await this.#sendWithRetries(askForProperCall(request, reply), listener, signal)
    }
    if (reply.finish === 'interrupted') return reply
    const warnings = findWarnings(reply, request, this.#negotiation.quirks, this.limits.contextWindow)
    return warnings.length > 0 ? { ...reply, warnings } : reply
  }

  async #sendWithRetries(
    request: ModelRequest,
    listener: ReplyListener,
    signal: AbortSignal,
  ): Promise<Reply> {
    const { model, endpoint, delays = RETRY_DELAYS, outage } = this.options
    const source = { model, host: this.#host }
    const outageMs = outage?.answered.has(endpoint.baseUrl) ? outage.ms : 0
    let retries = new Retries(delays, outageMs)

    for (let attempt = 1; !signal.aborted; attempt++) {
      try {
        const answer = await this.#attempt(request, attempt, listener, signal)
        if (answer.finish !== 'interrupted') outage?.answered.add(endpoint.baseUrl)
        // Some servers report no usage, and a stopped reply has none.
        const usage = answer.usage ?? {
          input: tokensInRequest(request),
          output: tokensInReply(answer),
          cached: 0,
          estimated: true,
        }
        if (isWindowFull(answer, usage, request, this.limits.contextWindow)) {
          throw new RequestError(
            'overflow',
            `The server had no room for a reply after ${usage.input} tokens.`,
          )
        }
        return { ...answer, ...source, usage }
      } catch (error) {
        if (error instanceof RequestError && error.details.wait) {
          // Waiting for a client is no attempt, and its time is no part of an outage.
          listener.retrying({ attempt: attempt--, at: Date.now(), failure: this.#failure(error) })
          await error.details.wait(signal)
          retries = new Retries(delays, outageMs)
          continue
        }
        const wait = retries.next(error)
        if (wait === null) throw new TurnError(this.#finalFailure(error, retries.elapsedMs))
        const until = outageMs > 0 ? Math.round(Date.now() + outageMs - retries.elapsedMs) : undefined
        listener.retrying({ attempt, at: Date.now() + wait, until, failure: this.#failure(error) })
        // The wait rejects only when the turn is stopped, which ends the loop.
        await sleep(wait, undefined, { signal }).catch(() => undefined)
      }
    }
    return { ...interrupted(), ...source }
  }

  #attempt(
    request: ModelRequest,
    attempt: number,
    listener: ReplyListener,
    signal: AbortSignal,
  ): Promise<Answer> {
    const { endpoint, model, blobs } = this.options
    const idleMs = this.options.idleMs ?? usualIdleMs(endpoint.baseUrl, request.effort)
    const connection = { endpoint, fetch: this.options.fetch ?? fetch, idleMs }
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
        .send(
          request,
          { connection, host: this.#host, model, limits: this.limits, blobs },
          attempt,
          onDelta,
          signal,
        )
        .then(resolve, reject)
        .finally(() => signal.removeEventListener('abort', stop))
    })
  }

  #failure(error: unknown): TurnFailure {
    return toTurnFailure(error, this.options.endpoint, this.options.secrets)
  }

  #finalFailure(error: unknown, triedMs: number): TurnFailure {
    const failure = this.#failure(error)
    const asked = Math.round(((error instanceof RequestError && error.details.afterMs) || 0) / 60_000)
    const tried = Math.round(triedMs / 60_000)
    if (asked >= 2) failure.detail += ` (The server asks for a wait of ${asked} minutes.)`
    else if (tried >= 2) failure.detail += ` (Coppice kept trying for ${tried} minutes.)`
    return failure
  }
}

function interrupted(): Answer {
  return { text: '', reasoning: '', calls: [], finish: 'interrupted' }
}
