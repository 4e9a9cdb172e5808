import type { Retry } from '#contract/events'
import { type Reply, textPart } from '#contract/messages'
import { type TurnFailure, TurnError, errorMessage } from '#contract/errors'
import type { Model } from './model'

interface SideRequest {
  openModel(): Promise<Model>
  system: string
  text: string
  /** Absent: as many as a turn's own request gets, which waits out an outage. */
  attempts?: number
  onRetry?(retry: Retry): void
  signal: AbortSignal
}

type SideAnswer = { ok: true; text: string; usage: Reply['usage'] } | { ok: false; failure: TurnFailure }

/** One question to a model, outside any conversation. A code fence around the whole answer is taken off. */
export async function sendSideRequest(request: SideRequest): Promise<SideAnswer> {
  const givingUp = new AbortController()
  let failure: TurnFailure = { kind: 'incomplete', detail: '' }
  let failures = 0
  try {
    const model = await request.openModel()
    const reply = await model.reply(
      {
        system: request.system.trim(),
        messages: [{ role: 'user', parts: [textPart(request.text)] }],
        tools: [],
      },
      {
        delta: () => undefined,
        retrying(retry) {
          failure = retry.failure
          if (++failures >= (request.attempts ?? Infinity)) givingUp.abort()
          else request.onRetry?.(retry)
        },
      },
      AbortSignal.any([request.signal, givingUp.signal]),
    )
    const text = reply.text
      .trim()
      .replace(/^```\w*\n(.*)\n```$/s, '$1')
      .trim()
    if (text && reply.finish === 'complete') return { ok: true, text, usage: reply.usage }
    return { ok: false, failure: reply.finish === 'interrupted' ? failure : { kind: 'empty', detail: '' } }
  } catch (error) {
    if (error instanceof TurnError) return { ok: false, failure: error.failure }
    return { ok: false, failure: { kind: 'internal', detail: errorMessage(error) } }
  }
}
