import type { Reply } from '#contract/messages'
import type { ModelRequest, ReplyListener } from '../../agent/model'
import type { BlobStore } from '../../system/storage/blobs'
import type { Connection } from '../request/exchange'
import type { Quirks } from '../request/quirks'

export type Delta = Parameters<ReplyListener['delta']>[0]

/** A reply as the wire gives it. */
export type Answer = Omit<Reply, 'model' | 'host'>

/** Whom a request is written for. */
export interface Recipient {
  connection: Connection
  model: string
  quirks: Quirks
  blobs: BlobStore
}

/**
 * All that differs between wire protocols: it sends one request, and rejects with a `Fault` unless the reply
 * arrives whole. Retries, stopping and the wording of failures are shared.
 */
export type Protocol = (
  request: ModelRequest,
  recipient: Recipient,
  onDelta: (delta: Delta) => void,
  stop: AbortSignal,
) => Promise<Answer>
