import type { Step } from './model-server'
import type { Bill } from './prompt-cache'

const INCOMPLETE: Record<string, string> = { length: 'max_output_tokens', content_filter: 'content_filter' }

/** A step as a Responses stream. Without `seal`, the request did not ask for encrypted reasoning. */
export async function* eventsOf(step: Step, requestNumber: number, bill: Bill, seal: string | null) {
  const output: object[] = []
  async function* item(
    opening: any,
    event: string,
    streamed: Step['text'] = [],
    close: (all: string) => object,
  ) {
    const at = { output_index: output.length }
    let all = ''
    yield { type: 'response.output_item.added', ...at, item: opening }
    for await (const delta of typeof streamed === 'string' ? [streamed] : streamed) {
      all += delta
      yield { type: `response.${event}.delta`, ...at, item_id: opening.id, delta }
    }
    output.push({ ...opening, status: 'completed', ...close(all) })
    yield { type: 'response.output_item.done', ...at, item: output.at(-1) }
  }

  yield { type: 'response.created', response: { status: 'in_progress', output: [] } }
  if (step.reasoning) {
    const opening = { type: 'reasoning', id: `rs_${requestNumber}`, summary: [] }
    yield* item(opening, 'reasoning_summary_text', step.reasoning, (text) => ({
      summary: [{ type: 'summary_text', text }],
      encrypted_content: seal && `${seal}${requestNumber}`,
    }))
  }
  if (step.text) {
    const opening = { type: 'message', id: `msg_${requestNumber}`, role: 'assistant', content: [] }
    yield* item(opening, 'output_text', step.text, (text) => ({ content: [{ type: 'output_text', text }] }))
  }
  for (const [index, { name, input, id }] of (step.calls ?? []).entries()) {
    const json = typeof input === 'string' ? input : JSON.stringify(input)
    const middle = Math.floor(json.length / 2)
    const ids = { id: `fc_${requestNumber}_${index}`, call_id: id ?? `call_${requestNumber}_${index}` }
    const opening = { type: 'function_call', ...ids, name, arguments: '' }
    yield* item(opening, 'function_call_arguments', [json.slice(0, middle), json.slice(middle)], () => ({
      arguments: json,
    }))
  }
  if (step.hang || step.drop) return

  const reason = INCOMPLETE[step.finish ?? '']
  const status = reason ? 'incomplete' : 'completed'
  const usage = {
    input_tokens: bill.input,
    input_tokens_details: { cached_tokens: bill.cached },
    output_tokens: Math.ceil(JSON.stringify(output).length / 4),
  }
  yield {
    type: `response.${status}`,
    response: { status, output, usage, incomplete_details: reason && { reason } },
  }
}
