import type { TurnOutcome } from '#contract/entries'
import type { Reply, ToolCall } from '#contract/messages'
import { type TurnFailure, TurnError } from '#contract/errors'
import type { ToolResult } from '#contract/results'
import { adviceOnEmpty, isEmpty } from './empty-replies'
import { readInterruption } from './interruption'
import type { Model, ModelRequest, ReplyListener } from './model'
import { type FinishedCall, REPEAT_WARNING, RepeatWatch } from './repeats'

export const DEFAULT_STEP_LIMIT = 200

export interface Tools {
  isReadOnly(call: ToolCall): boolean
  /** Gives and logs a result whatever happens to the call. It rejects only when it cannot log. */
  run(call: ToolCall, signal: AbortSignal): Promise<ToolResult>
}

export interface Turn {
  tools: Tools
  listener: ReplyListener
  /** The most model requests in this turn. */
  stepLimit: number
  signal: AbortSignal
  /**
   * Asked anew at each step, since the history grows and the user may switch models.
   * After an `overflow` it gives a smaller request, or rejects when there is none.
   */
  nextStep(overflow: TurnFailure | null): Promise<{ model: Model; request: ModelRequest }>
  record(reply: Reply): Promise<void>
  /** Logs advice from Coppice, which the model reads before its next step. */
  advise(text: string): Promise<void>
  /** Asked when the model has finished. `hasActed`: it has called a tool since it last finished. */
  shouldContinue(reply: Reply, hasActed: boolean): Promise<boolean>
}

/** Asks the model and runs its calls until it calls no tool, is interrupted or has to be paused. */
export async function runLoop(turn: Turn): Promise<TurnOutcome> {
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
async function nextReply(turn: Turn): Promise<Reply | null> {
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
