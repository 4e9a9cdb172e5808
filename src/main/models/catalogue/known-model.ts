import type { Reply } from '#contract/messages'
import type { Override } from '#contract/model-options'
import type { Model, ModelLimits, ModelRequest, ReplyListener } from '../../agent/model'
import type { KnownFacts } from './model-facts'
import type { RemoteModel } from '../request/remote-model'

/** What Ollama advises for agents is 64,000. Below this, the prompt and tools leave little room to work. */
const SMALL_WINDOW = 32_000

/** A model with its limits, whose replies carry their cost. */
export class KnownModel implements Model {
  readonly #remote: RemoteModel
  readonly #facts: KnownFacts
  readonly #override: Override

  constructor(remote: RemoteModel, facts: KnownFacts, override: Override) {
    this.#remote = remote
    this.#facts = facts
    this.#override = override
  }

  get id(): string {
    return this.#remote.id
  }

  get limits(): ModelLimits {
    return { ...this.#remote.limits }
  }

  get hasVision(): boolean | undefined {
    return this.#remote.hasVision
  }

  /** Ollama drops the start of a prompt that does not fit, and reports no error. */
  get isCrampedByOllama(): boolean {
    if (this.#facts.serverKind !== 'ollama') return false
    return (this.#facts.with({}).contextWindow ?? Infinity) < SMALL_WINDOW
  }

  async reply(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Reply> {
    const reply = await this.#remote.reply(request, listener, signal)
    if (!reply.usage) return reply
    const cost = this.#facts.costOf(reply.usage, this.#override)
    return cost === undefined ? reply : { ...reply, usage: { ...reply.usage, cost } }
  }
}
