import { createHash } from 'node:crypto'
import { parseCall } from '#contract/calls'
import { joinText, type ToolCall } from '#contract/messages'
import type { ToolResult } from '#contract/results'

/** How often one call may come back with a known result, while no other call brings a new one. */
const REPEATS = { warn: 2, pause: 4 }
const LEAST_SLEEP_MS = 1000

export const REPEAT_WARNING =
  'You are repeating yourself: your last calls were all made before, with the same results. Use the results that you have, try another way, or tell the user what blocks you. To wait for a job, call TaskOutput with "block": true. If you keep repeating these calls, you will be paused.'

export interface FinishedCall {
  call: ToolCall
  result: ToolResult
}

/** Notices a model that goes round in a cycle of any length and learns nothing from it. */
export class RepeatWatch {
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
  return createHash('sha256')
    .update(JSON.stringify([name, fields, result.status, result.parts]))
    .digest('base64')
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
