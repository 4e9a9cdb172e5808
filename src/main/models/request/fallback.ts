import type { EntryBody } from '#contract/entries'
import { isOutage, TurnError, type TurnFailure } from '#contract/errors'
import type { Retry } from '#contract/events'
import type { Reply } from '#contract/messages'
import { type Model, ModelChanged, type ModelRequest, type ReplyListener } from '../../agent/model'

/** The next model takes over after this many failed attempts, or where another attempt would start later than this. */
const PATIENCE = { attempts: 3, ms: 10_000 }
/** A model that was slow to fail would hold up every step, so it is left alone for a while. */
const REST_MS = 300_000

/**
 * Moves one session's requests along a chain of models during an outage. Each step starts with the first model
 * again, so the work goes back as soon as that answers. When all have failed, the first one's outage is waited out.
 */
export class Fallback {
  #chain: readonly string[] = []
  /** The model that the user was last told of. */
  #current = ''
  /** Since the last request ended. */
  readonly #failures = new Map<string, TurnFailure>()
  readonly #restsUntil = new Map<string, number>()

  constructor(private readonly record: (body: EntryBody) => Promise<unknown>) {}

  /** The model that answers in place of `first` now, or else `first`. */
  standIn(first: string): string {
    return this.#chain[0] === first ? this.#current : first
  }

  /** The model for the next request. Its `reply` throws `ModelChanged` when another should be chosen. */
  async choose(
    chain: readonly [string, ...string[]],
    open: (name: string) => Promise<Model>,
  ): Promise<Model> {
    const [first] = chain
    if (chain.join('\n') !== this.#chain.join('\n')) {
      this.#chain = chain
      this.#current = first
      this.#failures.clear()
      this.#restsUntil.clear()
    }
    if (chain.length === 1) return open(first)

    const next = chain.find((name) => !this.#failures.has(name) && !this.#isResting(name))
    const name = next ?? first
    const model = await open(name).catch(async (error: unknown) => {
      if (name === first || !(error instanceof TurnError)) throw error
      this.#failures.set(name, error.failure)
      await this.record({ type: 'notice', source: name, text: error.failure.detail })
    })
    if (!model) return this.choose(chain, open)

    const failure = this.#failures.get(this.#current)
    if (failure) await this.#announce(name, failure)
    const reply: Model['reply'] = next
      ? (...request) => this.#tryReply(name, model, ...request)
      : (...request) => model.reply(...request).finally(() => this.#failures.clear())
    return { id: model.id, limits: model.limits, reply }
  }

  async #tryReply(
    name: string,
    model: Model,
    request: ModelRequest,
    listener: ReplyListener,
    signal: AbortSignal,
  ): Promise<Reply> {
    let startedAt = Date.now()
    const givingUp = new AbortController()
    let hasStreamed = false
    let wasAway = false
    let last: Retry | undefined
    const watching: ReplyListener = {
      delta(delta) {
        hasStreamed = true
        listener.delta(delta)
      },
      retrying: (retry) => {
        // A model that is known to be out gets one attempt.
        const attempts = name === this.#current ? PATIENCE.attempts : 1
        // A missing client says nothing about the model, and the next model would need the client too.
        const isAway = retry.failure.kind === 'away'
        if (wasAway) startedAt = Date.now()
        wasAway = isAway
        if (isAway || (retry.attempt < attempts && retry.at - startedAt < PATIENCE.ms)) {
          hasStreamed = false
          return listener.retrying(retry)
        }
        last = retry
        givingUp.abort()
      },
    }
    try {
      const reply = await model.reply(request, watching, AbortSignal.any([signal, givingUp.signal]))
      if (!last || signal.aborted) {
        this.#failures.clear()
        if (reply.finish !== 'interrupted') await this.#announce(name)
        return reply
      }
    } catch (error) {
      if (!(error instanceof TurnError)) throw error
      const { failure } = error
      // A fallback that is set up wrongly must not end a turn that would have outlasted the outage.
      if (name === this.#chain[0] ? !isOutage(failure.kind) : failure.kind === 'overflow') throw error
      last = { attempt: 1, at: Date.now(), failure }
    }

    const now = Date.now()
    if (last.at - startedAt >= PATIENCE.ms)
      this.#restsUntil.set(name, now - startedAt < PATIENCE.ms ? last.at : Math.max(last.at, now + REST_MS))
    this.#failures.set(name, last.failure)
    if (hasStreamed) listener.retrying({ ...last, at: now, until: undefined })
    throw new ModelChanged()
  }

  #isResting(name: string): boolean {
    return name !== this.#current && Date.now() < (this.#restsUntil.get(name) ?? 0)
  }

  async #announce(model: string, failure?: TurnFailure): Promise<void> {
    const replaced = this.#current
    if (model === replaced) return
    this.#current = model
    await this.record({ type: 'fallback', model, replaced, failure })
  }
}
