import type { Effort, Reply } from '#contract/messages'
import type { ProtocolName } from '#contract/model-options'
import type { ModelLimits, ModelRequest, ReplyListener } from '../../agent/model'
import type { BlobStore } from '../../system/storage/blobs'
import { type EffortMap, findFamily } from '../families'
import { providerAt } from '../profiles/endpoint'
import type { Connection } from '../request/exchange'
import type { RequestError } from '../request/request-error'

export type Delta = Parameters<ReplyListener['delta']>[0]

/** A reply as the server gives it. */
export type Answer = Omit<Reply, 'model' | 'host'>

/** How a server wants requests to differ from the usual, as learnt from its refusals. Every adapter obeys these. */
export interface Quirks {
  noCap?: boolean
  /** The replacement for each level of effort that the model lacks or the server refused. */
  efforts?: EffortMap
  noCacheKey?: boolean
  noImages?: boolean
  /** The blobs of refused images, and the names of refused tools. They are removed before an adapter is called. */
  refusedImages?: readonly string[]
  refusedTools?: readonly string[]
}

/** The server and model that a request is written for. */
export interface RequestTarget<Own extends Quirks = Quirks> {
  connection: Connection
  /** As in `Reply.host`. Reasoning and signatures go back only to the host that they came from. */
  host: string
  model: string
  limits: ModelLimits
  quirks: Own
  blobs: BlobStore
}

/**
 * All that differs between wire protocols. Retries, time limits, stopping and the wording of failures are shared:
 * an adapter sends through an `Exchange`, with any SDK or none. `Own` adds the protocol's own optional quirks.
 */
export interface ProtocolAdapter<Own extends Quirks = Quirks> {
  /** Whether the automatic choice starts with this protocol at an address. */
  isDefaultAt(baseUrl: string): boolean
  /** Sends one request. Rejects with a `RequestError` unless the whole reply arrives. */
  send(
    request: ModelRequest,
    target: RequestTarget<Own>,
    onDelta: (delta: Delta) => void,
    stop: AbortSignal,
  ): Promise<Answer>
  /** The ids of the endpoint's models. */
  listModels(connection: Connection): Promise<string[]>
  /** The protocol's own quirks to try after a refusal. With `null`, the shared quirks are tried. */
  adapt(refusal: string, request: ModelRequest, quirks: Own, model: string): Partial<Own> | null
  /** The other protocol that a refusal asks for. */
  suggestProtocol(refusal: RequestError, model: string): ProtocolName | null
}

/** The level that is sent in place of the level that was asked for. A side request, without tools, gets no default. */
export function effortFor({ effort, tools }: ModelRequest, { efforts }: Quirks): Effort | undefined {
  const replacement = effort || tools.length > 0 ? efforts?.[effort ?? 'auto'] : undefined
  return replacement === undefined ? effort : (replacement ?? undefined)
}

/** Only for OpenAI's models, since other servers may refuse the field. A deployment at Azure can have any name. */
export function cacheKeyFor(
  { cacheKey }: ModelRequest,
  { connection, model, quirks }: RequestTarget,
): string | undefined {
  const takesKey =
    ['openai', 'azure'].includes(providerAt(connection.endpoint.baseUrl)) || findFamily(model).cache === 'key'
  return takesKey && !quirks.noCacheKey ? cacheKey : undefined
}

/** Whether the server has no such route, rather than no such model or file. */
export function lacksRoute({ kind, text }: RequestError): boolean {
  return kind === 'not-a-model' || (kind === 'not-found' && !/model|deployment|image/i.test(text))
}

/** Turns on the first quirk that is still off and whose pattern matches the refusal. */
export function matchQuirk<Own extends Quirks>(
  patterns: { [Name in keyof Own]?: RegExp },
  quirks: Own,
  refusal: string,
): Partial<Own> | null {
  for (const name in patterns)
    if (!quirks[name] && patterns[name]?.test(refusal)) return { [name]: true } as Partial<Own>
  return null
}
