import type { Reply } from '#contract/messages'
import type { ModelRequest, ReplyListener } from '../agent/model'

export type Delta = Parameters<ReplyListener['delta']>[0]

/** A reply as the wire gives it. */
export type Answer = Omit<Reply, 'model' | 'host'>

/** All that differs between wire protocols. Retries, stopping and the wording of failures are shared. */
export interface Protocol {
  /** Makes one attempt, and rejects with a `Fault` unless the reply arrives whole. */
  attempt(request: ModelRequest, onDelta: (delta: Delta) => void, signal: AbortSignal): Promise<Answer>
}
