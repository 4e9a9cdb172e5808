import { isDeepStrictEqual } from 'node:util'
import { invocationOf } from '#contract/calls'
import type { ToolCall } from '#contract/messages'
import type { ToolResult } from '#contract/results'

const REPEAT_LIMIT = 3

/** Notices a model that makes the same call over and over and learns nothing from it. */
export class RepeatWatch {
  #last: unknown
  #count = 0

  note(call: ToolCall, result: ToolResult): void {
    const current = [invocationOf(call), result.status, result.parts]
    this.#count = isDeepStrictEqual(current, this.#last) ? this.#count + 1 : 1
    this.#last = current
  }

  get isStuck(): boolean {
    return this.#count >= REPEAT_LIMIT
  }
}
