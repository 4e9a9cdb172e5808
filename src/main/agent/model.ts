import type { LiveDelta, Retry } from '#contract/events'
import type { Effort, Part, Reply } from '#contract/messages'

/** Our own message format. An adapter turns it into its wire protocol. */
export type Message =
  | { role: 'user'; parts: Part[] }
  | { role: 'assistant'; reply: Reply }
  | { role: 'tool'; callId: string; parts: Part[] }

export interface ToolDefinition {
  name: string
  description: string
  /** A plain JSON Schema object. */
  parameters: Record<string, unknown>
}

export interface ModelRequest {
  system: string
  /** Already repaired: each call is followed by exactly one result, and no message is empty. */
  messages: Message[]
  tools: readonly ToolDefinition[]
  /** Absent: the default of the model's family, or else the server's. */
  effort?: Effort
  /** The same for all requests that extend one conversation, so that they reach the same cache. */
  cacheKey?: string
  /** Set only where the server's default could take the request past the context window. */
  maxOutputTokens?: number
}

/** What the user, the server or the catalogue says of a model. `null` where nobody does. */
export interface ModelLimits {
  contextWindow: number | null
  maxOutputTokens: number | null
}

const SMALL_WINDOW = 20_000

/** A small window gets a short system prompt and few tools. */
export function isSmallWindow(window: number | null): boolean {
  return window !== null && window <= SMALL_WINDOW
}

export interface ReplyListener {
  delta(delta: Omit<LiveDelta, 'output'>): void
  /** The attempt failed, its deltas are void, and another will start at `retry.at`. */
  retrying(retry: Retry): void
}

export interface Model {
  /** The name that the server knows it by. */
  readonly id: string
  readonly limits: ModelLimits
  /**
   * Streams one reply. When `signal` aborts it resolves at once with the text so far, marked
   * `interrupted`. When retries cannot help it rejects with a `TurnError`.
   */
  reply(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Reply>
}

/** Another model takes over, or a window has become known, so the request has to be built again. */
export class ModelChanged extends Error {}

export async function repeatIfModelChanges<Value>(work: () => Promise<Value>): Promise<Value> {
  for (;;) {
    try {
      return await work()
    } catch (error) {
      if (!(error instanceof ModelChanged)) throw error
    }
  }
}
