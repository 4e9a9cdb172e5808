import type { TurnOutcome } from '#contract/entries'
import { TurnError, type TurnFailure } from '#contract/errors'
import type { Reply, ToolCall } from '#contract/messages'
import type { ToolResult } from '#contract/results'
import type { Model, ModelRequest, ReplyListener } from './model'
import { type FinishedCall, REPEAT_WARNING, RepeatWatch } from './repeats'

const MAX_EMPTY_REPLIES = 4
export const DEFAULT_STEP_LIMIT = 200

export interface Tools {
  isReadOnly(call: ToolCall): boolean
  /** Logs and returns a result whatever happens to the call. Rejects only when the log cannot be written. */
  run(call: ToolCall, signal: AbortSignal): Promise<ToolResult>
}

interface LoopParts {
  tools: Tools
  listener: ReplyListener
  /** The most model requests in this turn. */
  stepLimit: number
  signal: AbortSignal
  /**
   * Asked anew at each step, since the history grows and the user may switch models.
   * After an `overflow`, returns a smaller request, or rejects when there is none.
   */
  nextStep(overflow: TurnFailure | null): Promise<{ model: Model; request: ModelRequest }>
  record(reply: Reply): Promise<void>
  /** Logs advice from Coppice, which the model reads before its next step. */
  advise(text: string): Promise<void>
  /** Asked when the model has finished. `hasActed`: the model has called a tool since it last finished. */
  shouldContinue(reply: Reply, hasActed: boolean): Promise<boolean>
}

/** Asks the model and runs its calls until it calls no tool, is interrupted or has to be paused. */
export async function runLoop(turn: LoopParts): Promise<TurnOutcome> {
  const { signal } = turn
  const repeats = new RepeatWatch()
  let hasActed = false
  let emptyReplies = 0

  for (let step = 0; !signal.aborted; step++) {
    if (step === turn.stepLimit) return 'step-limit'

    const reply = await nextReply(turn)
    if (!reply) break
    await turn.record(reply)
    if (reply.finish === 'interrupted') break
    emptyReplies = isEmpty(reply) ? emptyReplies + 1 : 0
    if (emptyReplies > 0) {
      await turn.advise(adviceOnEmpty(reply, emptyReplies))
      continue
    }
    if (reply.calls.length === 0 && !(await turn.shouldContinue(reply, hasActed))) return 'done'
    hasActed = reply.calls.length > 0

    const finished: FinishedCall[] = []
    for (const batch of splitIntoBatches(reply.calls, turn.tools)) {
      const running = batch.map(async (call) => ({ call, result: await turn.tools.run(call, signal) }))
      // Even when one of them cannot be logged, no call may outlive its turn.
      await Promise.allSettled(running)
      finished.push(...(await Promise.all(running)))
    }
    const response = signal.aborted ? null : repeats.note(finished)
    if (response === 'pause') return 'repeating'
    if (response === 'warn') await turn.advise(REPEAT_WARNING)
  }
  return readInterruption(signal) === 'steer' ? 'steered' : 'stopped'
}

/** `null` when the turn was interrupted before the request was made. */
async function nextReply(turn: LoopParts): Promise<Reply | null> {
  let overflow: TurnFailure | null = null
  for (;;) {
    const { model, request } = await turn.nextStep(overflow)
    if (turn.signal.aborted) return null
    try {
      return await model.reply(request, turn.listener, turn.signal)
    } catch (error) {
      if (!(error instanceof TurnError) || error.failure.kind !== 'overflow') throw error
      overflow = error.failure
    }
  }
}

/** Neighbouring reads run together. A change runs alone, after all before it and before all after it. */
function splitIntoBatches(calls: readonly ToolCall[], tools: Tools): ToolCall[][] {
  const batches: ToolCall[][] = []
  let reads: ToolCall[] | null = null
  for (const call of calls) {
    if (!tools.isReadOnly(call)) {
      reads = null
      batches.push([call])
    } else if (reads) reads.push(call)
    else batches.push((reads = [call]))
  }
  return batches
}

/** Reasoning alone is no answer. */
function isEmpty({ text, calls }: Reply): boolean {
  return calls.length === 0 && text.trim() === ''
}

/** Advice for the model after its `count`th empty reply in a row. Throws when asking again has not helped. */
function adviceOnEmpty(reply: Reply, count: number): string {
  const cause = describeEmpty(reply)
  if (count < MAX_EMPTY_REPLIES)
    return `Your last reply ${cause}, so the user saw no answer and nothing was run. Make your next tool call now, or write your answer.`
  const detail = `${count} replies in a row had no text and no tool call. The last one ${cause}.`
  throw new TurnError({ kind: 'empty', detail })
}

function describeEmpty({ finish, reasoning }: Reply): string {
  if (finish === 'filtered') return 'was stopped by the provider’s content filter'
  if (finish === 'length') return 'reached the output limit during its reasoning'
  return reasoning.trim() ? 'held only reasoning' : 'was empty'
}

/** Why a turn's signal was aborted. Steering lets a running command live on; stopping ends it. */
export type Interruption = 'stop' | 'steer'

export function readInterruption(signal: AbortSignal): Interruption {
  return signal.reason === 'steer' ? 'steer' : 'stop'
}
