import type { Step } from './model-server'
import type { Bill } from './prompt-cache'

const STOP_REASONS: Record<string, string> = {
  stop: 'end_turn',
  tool_calls: 'tool_use',
  length: 'max_tokens',
  content_filter: 'refusal',
}

/** A step as a Messages stream. */
export async function* messageEvents(step: Step, requestNumber: number, bill: Bill, signature: string) {
  let index = 0
  let written = 0
  async function* block(
    opening: { type: string } & Record<string, unknown>,
    field: string,
    streamed: Step['text'] = [],
  ) {
    yield { type: 'content_block_start', index, content_block: opening }
    const type = field === 'partial_json' ? 'input_json_delta' : `${field}_delta`
    for await (const piece of typeof streamed === 'string' ? [streamed] : streamed) {
      written += piece.length
      yield { type: 'content_block_delta', index, delta: { type, [field]: piece } }
    }
    if (field === 'thinking')
      yield { type: 'content_block_delta', index, delta: { type: 'signature_delta', signature } }
    yield { type: 'content_block_stop', index: index++ }
  }

  const usage = {
    input_tokens: bill.input - bill.cached - bill.written,
    cache_read_input_tokens: bill.cached,
    cache_creation_input_tokens: bill.written,
    output_tokens: 1,
  }
  yield { type: 'message_start', message: { role: 'assistant', content: [], usage } }
  yield { type: 'ping' }
  if (step.reasoning)
    yield* block({ type: 'thinking', thinking: '', signature: '' }, 'thinking', step.reasoning)
  if (step.text) yield* block({ type: 'text', text: '' }, 'text', step.text)
  for (const [position, { name, input, id }] of (step.calls ?? []).entries()) {
    const json = typeof input === 'string' ? input : JSON.stringify(input)
    const middle = Math.floor(json.length / 2)
    const opening = { type: 'tool_use', id: id ?? `toolu_${requestNumber}_${position}`, name, input: {} }
    yield* block(opening, 'partial_json', ['', json.slice(0, middle), json.slice(middle)])
  }
  if (step.hang || step.drop) return

  const finish = step.finish ?? (step.calls?.length ? 'tool_calls' : 'stop')
  const delta = { stop_reason: STOP_REASONS[finish] ?? finish }
  yield { type: 'message_delta', delta, usage: { output_tokens: Math.ceil(written / 4) } }
  yield { type: 'message_stop' }
}
