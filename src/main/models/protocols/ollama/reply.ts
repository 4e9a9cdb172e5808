import { z } from 'zod'
import { isRecord, parseJson } from '#contract/json'
import { classifyEmbeddedError, classifyUnexpectedBody } from '../../request/classify'
import { RequestError } from '../../request/request-error'
import { CallAssembler } from '../call-assembler'
import { maybe, maybeNumber, maybeText } from '../lenient'
import type { Answer, Delta } from '../protocol'
import { TextAssembler } from '../text-assembler'

const callSchema = z.object({
  id: maybeText,
  function: maybe(z.object({ name: maybeText, arguments: z.unknown().optional() })),
})

const chunkSchema = z.object({
  error: z.unknown().optional(),
  message: maybe(
    z.object({ content: maybeText, thinking: maybeText, tool_calls: maybe(z.array(callSchema)) }),
  ),
  done: maybe(z.boolean()),
  done_reason: maybeText,
  prompt_eval_count: maybeNumber,
  eval_count: maybeNumber,
})

/** The objects of a body that has one on each line. */
export async function* parseLines({ body }: Response): AsyncGenerator<unknown, void> {
  const decoder = new TextDecoder()
  let unfinished = ''
  let isFirst = true
  function* parse(lines: string[]): Generator<unknown, void> {
    for (const line of lines.filter((each) => each.trim())) {
      const value = parseJson(line)
      if (isRecord(value)) yield value
      else if (isFirst && !line.startsWith('{'))
        throw classifyUnexpectedBody(lines.join('\n'), 'a streamed reply')
      else throw new RequestError('incomplete', 'The reply was cut short or garbled.')
      isFirst = false
    }
  }
  for await (const bytes of body ?? []) {
    const lines = decoder.decode(bytes, { stream: true }).split('\n')
    lines[0] = unfinished + lines[0]
    unfinished = lines.pop() ?? ''
    yield* parse(lines)
  }
  yield* parse([unfinished])
}

/** Builds one reply from the lines of a stream from `/api/chat`. */
export class OllamaAssembler {
  readonly #calls = new CallAssembler()
  readonly #text: TextAssembler
  #callCount = 0
  #last: z.infer<typeof chunkSchema> | undefined

  constructor(private readonly onDelta: (delta: Delta) => void) {
    this.#text = new TextAssembler(onDelta)
  }

  get finished(): boolean {
    return this.#last !== undefined
  }

  add(payload: unknown): void {
    const chunk = chunkSchema.parse(payload)
    if (chunk.error) throw classifyEmbeddedError(payload)
    const { thinking = '', content = '', tool_calls: calls = [] } = chunk.message ?? {}
    this.#text.addReasoning(thinking)
    this.#text.addText(content)
    // Each call comes whole, and some versions give all of them the same index and no id.
    for (const call of calls)
      this.onDelta({ calling: this.#calls.add({ ...call, index: this.#callCount++ }) })
    if (chunk.done) this.#last = chunk
  }

  finish(): Answer {
    if (!this.#last)
      throw new RequestError('incomplete', 'The connection ended before the reply was finished.')
    const { done_reason: reason, prompt_eval_count: input, eval_count: output = 0 } = this.#last
    return {
      ...this.#text.finish(),
      calls: this.#calls.finish(false),
      finish: reason === 'length' ? 'length' : 'complete',
      usage: input ? { input, output, cached: 0 } : undefined,
    }
  }
}
