import { z } from 'zod'
import type { ToolCall, Usage } from '#contract/messages'
import { classifyEmbeddedError } from '../../request/classify'
import { checkReplyLimit, RequestError } from '../../request/request-error'
import { CallAssembler } from '../call-assembler'
import { maybe, maybeNumber, maybeText } from '../lenient'
import type { Answer, Delta } from '../protocol'
import { TextAssembler } from '../text-assembler'
import { type PlacedReasoning, reasoningItemSchema } from './messages'

const partsSchema = maybe(z.array(maybe(z.object({ text: maybeText, refusal: maybeText }))))

const itemSchema = z
  .object({
    type: maybeText,
    id: maybeText,
    status: maybeText,
    phase: maybeText,
    call_id: maybeText,
    name: maybeText,
    arguments: z.unknown().optional(),
    content: partsSchema,
    summary: partsSchema,
  })
  .partial()
  .catch({})
type Item = z.infer<typeof itemSchema>

const responseSchema = z.object({
  status: maybeText,
  error: z.unknown().optional(),
  incomplete_details: maybe(z.object({ reason: maybeText })),
  output: maybe(z.array(z.unknown())),
  usage: maybe(
    z.object({
      input_tokens: maybeNumber,
      output_tokens: maybeNumber,
      input_tokens_details: maybe(z.object({ cached_tokens: maybeNumber, cache_write_tokens: maybeNumber })),
    }),
  ),
})
type Ending = Partial<z.infer<typeof responseSchema>>

/** Accepts anything. Items stay as they came, since reasoning has to go back whole. */
const eventSchema = z
  .object({
    type: maybeText,
    output_index: maybeNumber,
    item_id: maybeText,
    summary_index: maybeNumber,
    delta: maybeText,
    arguments: maybeText,
    item: z.unknown(),
    response: maybe(responseSchema),
  })
  .partial()
  .catch({})
type WireEvent = z.infer<typeof eventSchema>

/** One output item, as far as it has been streamed. */
interface Draft {
  index: number | undefined
  item: Item
  raw?: unknown
  /** Its text, reasoning or arguments, from the deltas. */
  streamed: string
  summaryIndex?: number
}

/** Builds one reply from the events of a Responses stream. Servers leave out deltas, closing events or both. */
export class ResponseAssembler {
  readonly #text: TextAssembler
  readonly #drafts: Draft[] = []
  #ending: Ending | undefined

  constructor(private readonly onDelta: (delta: Delta) => void) {
    this.#text = new TextAssembler(onDelta)
  }

  /** Only a closing event tells a whole reply from a connection that ended early. */
  get finished(): boolean {
    return this.#ending !== undefined
  }

  add(payload: unknown): void {
    const event = eventSchema.parse(payload)
    const { type, response, delta = '' } = event
    if (type === 'error' || type === 'response.error') throw classifyEmbeddedError(payload)
    if (type === 'response.failed' || response?.status === 'failed') {
      throw classifyEmbeddedError(response?.error ?? 'The server could not finish the reply.')
    }
    switch (type) {
      case 'response.output_item.added':
        return this.#addItem(event.item, event.output_index, false)
      case 'response.output_item.done':
        return this.#addItem(event.item, event.output_index, true)
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        return this.#write(this.#findOrOpen(event, 'message'), delta)
      case 'response.reasoning_text.delta':
      case 'response.reasoning.delta':
      case 'response.reasoning_summary_text.delta': {
        const draft = this.#findOrOpen(event, 'reasoning')
        const gap = draft.streamed && draft.summaryIndex !== event.summary_index ? '\n\n' : ''
        draft.summaryIndex = event.summary_index
        return this.#write(draft, gap + delta)
      }
      case 'response.function_call_arguments.delta':
        return checkReplyLimit(
          (this.#findOrOpen(event, 'function_call').streamed += delta).length,
          'characters',
        )
      case 'response.function_call_arguments.done':
        if (event.arguments) this.#findOrOpen(event, 'function_call').streamed = event.arguments
        return
      case 'response.incomplete':
        return this.#end({ ...response, status: 'incomplete' })
      case 'response.completed':
      case 'response.done':
        return this.#end(response ?? {})
      default:
    }
  }

  finish(): Answer {
    const ending = this.#ending
    if (!ending) throw new RequestError('incomplete', 'The connection ended before the reply was finished.')
    const reason = ending.incomplete_details?.reason ?? ''
    if (/context/.test(reason)) throw new RequestError('overflow', `The reply ended: ${reason}`)
    const early = reason === 'content_filter' ? 'filtered' : 'length'
    const finish = ending.status === 'incomplete' ? early : 'complete'

    const calls: ToolCall[] = []
    const placed: PlacedReasoning[] = []
    const messages = this.#drafts.filter(({ item, streamed }) => item.type === 'message' && streamed.trim())
    const keepsApart = messages.length > 1 && messages.some(({ item }) => item.phase)
    let waiting: PlacedReasoning['item'][] = []
    for (const draft of this.#drafts) {
      const reasoning = reasoningItemSchema.safeParse(draft.raw)
      if (reasoning.success) waiting.push(reasoning.data)
      if (!messages.includes(draft) && draft.item.type !== 'function_call') continue
      const before = draft.item.type === 'message' ? 'text' : calls.length
      const nth = keepsApart && before === 'text' && { text: messages.indexOf(draft) }
      placed.push(...waiting.map((item): PlacedReasoning => ({ item, before, ...nth })))
      waiting = []
      if (before !== 'text')
        calls.push(...assembleCall(draft, finish !== 'complete' && draft === this.#drafts.at(-1)))
    }
    const texts = messages.map(({ item, streamed }) => ({ text: streamed, phase: item.phase }))
    const phase = texts[0]?.phase
    const opaque = {
      ...(placed.length > 0 && { reasoning_items: placed }),
      ...(keepsApart ? { texts } : phase && { phase }),
    }
    return {
      ...this.#text.finish(),
      calls,
      finish,
      usage: readUsage(ending),
      ...(Object.keys(opaque).length > 0 && { opaque }),
    }
  }

  #end(ending: Ending): void {
    const streamed = [...this.#drafts]
    const seen = new Map<string | undefined, number>()
    // Matched by order within their kind: gateways change the ids here, and leave items out.
    for (const raw of ending.output ?? []) {
      const item = itemSchema.parse(raw)
      const position = seen.get(item.type) ?? 0
      seen.set(item.type, position + 1)
      const alike = streamed.filter((draft) => draft.item.type === item.type)
      const draft =
        alike.find((each) => item.call_id && each.item.call_id === item.call_id) ?? alike[position]
      if (!draft?.raw) this.#fill(draft ?? this.#open(undefined, item), raw, true)
    }
    this.#ending = ending
  }

  #addItem(raw: unknown, index: number | undefined, isWhole: boolean): void {
    const item = itemSchema.parse(raw)
    const known = isWhole ? this.#find(item.type, item.id, index) : undefined
    const isAnother = known?.raw && known.item.call_id !== item.call_id
    this.#fill(known && !isAnother ? known : this.#open(index, item), raw, isWhole)
  }

  #fill(draft: Draft, raw: unknown, isWhole: boolean): void {
    draft.item = { ...draft.item, status: undefined, ...itemSchema.parse(raw) }
    if (!isWhole) return
    draft.raw = raw
    const { type, summary = [], content = [] } = draft.item
    if (draft.streamed || (type !== 'message' && type !== 'reasoning')) return
    const texts = (summary.length > 0 ? summary : content).map((part) => part?.text ?? part?.refusal ?? '')
    this.#write(draft, texts.join(type === 'message' ? '' : '\n\n'))
  }

  #write(draft: Draft, piece: string): void {
    if (!piece) return
    const { type } = draft.item
    const follows = !draft.streamed && this.#drafts.some((each) => each.item.type === type && each.streamed)
    draft.streamed += piece
    if (type === 'message') this.#text.addText(follows ? `\n\n${piece}` : piece)
    else this.#text.addReasoning(follows ? `\n\n${piece}` : piece)
  }

  #findOrOpen({ item_id: id, output_index: index }: WireEvent, type: string): Draft {
    return this.#find(type, id, index) ?? this.#open(index, { type, id })
  }

  #find(type: string | undefined, id: string | undefined, index: number | undefined): Draft | undefined {
    const alike = this.#drafts.filter(({ item }) => item.type === type)
    const byId = id ? alike.findLast(({ item }) => item.id === id) : undefined
    return byId ?? alike.findLast((draft) => index === undefined || draft.index === index)
  }

  #open(index: number | undefined, item: Item): Draft {
    const draft = { index, item, streamed: '' }
    this.#drafts.push(draft)
    if (item.type === 'function_call' && item.name) this.onDelta({ calling: item.name })
    return draft
  }
}

function assembleCall({ item, streamed }: Draft, cutOff: boolean): ToolCall[] {
  const assembler = new CallAssembler()
  const called = { name: item.name, arguments: item.arguments || streamed }
  assembler.add({ id: item.call_id, function: called })
  return assembler.finish(cutOff || item.status === 'incomplete')
}

/** Servers that do not count send zeros. */
function readUsage({ usage }: Ending): Usage | undefined {
  if (!usage?.input_tokens) return undefined
  const { cached_tokens: cached = 0, cache_write_tokens: written } = usage.input_tokens_details ?? {}
  return { input: usage.input_tokens, output: usage.output_tokens ?? 0, cached, ...(written && { written }) }
}
