import { parseCall } from '#contract/calls'
import type { TurnOutcome } from '#contract/entries'
import { TurnError, type TurnFailure } from '#contract/errors'
import { joinText, type Reply, type ToolCall } from '#contract/messages'
import type { ToolResult } from '#contract/results'
import { sha256 } from '../system/storage/blobs'
import { type Model, type ModelRequest, repeatIfModelChanges, type ReplyListener } from './model'

const MAX_EMPTY_REPLIES = 4
export const DEFAULT_STEP_LIMIT = 200
/** How often one call may come back with a known result, while no other call brings a new one. */
const REPEATS = { warn: 2, pause: 4 }
const LEAST_SLEEP_MS = 1000

const REPEAT_WARNING =
  'You are repeating yourself: your last calls were all made before, with the same results. Use the results that you have, try another way, or tell the user what blocks you. To wait for a job, call TaskOutput with "block": true. If you keep repeating these calls, you will be paused.'

export interface Tools {
  isReadOnly(call: ToolCall): boolean
  /** Logs and returns a result whatever happens to the call. Rejects only when the log cannot be written. */
  run(call: ToolCall, signal: AbortSignal): Promise<ToolResult>
}

export interface LoopParts {
  tools: Tools
  listener: ReplyListener
  /** The most model requests in this turn. */
  stepLimit: number
  signal: AbortSignal
  /** Runs before each step, and may abort the signal. */
  beforeStep?(): Promise<void>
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
    await turn.beforeStep?.()
    if (signal.aborted) break

    const reply = await repeatIfModelChanges(() => nextReply(turn))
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

interface FinishedCall {
  call: ToolCall
  result: ToolResult
}

/** Notices a model that goes round in a cycle of any length and learns nothing from it. */
class RepeatWatch {
  readonly #known = new Set<string>()
  /** Since the last new result. */
  readonly #repeats = new Map<string, number>()
  #hasWarned = false

  /** Takes all the calls of one reply, so that the model always reads a warning before it is paused. */
  note(step: readonly FinishedCall[]): 'warn' | 'pause' | null {
    const prints = [...new Set(step.map(fingerprint))]
    if (step.some(isWait) || prints.some((print) => !this.#known.has(print))) {
      for (const print of prints) this.#known.add(print)
      this.#repeats.clear()
      this.#hasWarned = false
      return null
    }
    for (const print of prints) this.#repeats.set(print, (this.#repeats.get(print) ?? 0) + 1)
    const most = Math.max(...this.#repeats.values())
    if (most >= REPEATS.pause) return 'pause'
    if (most < REPEATS.warn || this.#hasWarned) return null
    this.#hasWarned = true
    return 'warn'
  }
}

function fingerprint({ call, result }: FinishedCall): string {
  const { name, input } = parseCall(call)
  // Models describe one command in new words each time.
  const fields = Object.entries(input)
    .filter(([field]) => name !== 'Bash' || field !== 'description')
    .sort(([one], [other]) => one.localeCompare(other))
  return sha256(JSON.stringify([name, fields, result.status, result.parts]))
}

/** A wait for slow work gives the same result many times, and is still the right thing to do. */
function isWait({ call, result }: FinishedCall): boolean {
  const { input } = parseCall(call)
  if (result.details?.kind === 'job')
    return (
      String(input.block) === 'true' && joinText(result.parts).includes(`${result.details.jobId} is running`)
    )
  const sleeps = typeof input.command === 'string' && /\bsleep\s+\d/.test(input.command)
  return result.details?.kind === 'command' && sleeps && result.durationMs >= LEAST_SLEEP_MS
}

/** Why a turn's signal was aborted. Steering lets a running command live on; stopping ends it. */
export type Interruption = 'stop' | 'steer'

export function readInterruption(signal: AbortSignal): Interruption {
  return signal.reason === 'steer' ? 'steer' : 'stop'
}
