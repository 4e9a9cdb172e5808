import type { OpenAI } from 'openai'
import { z } from 'zod'
import type { Part, Reply } from '#contract/messages'
import type { Message } from '../../../agent/model'
import type { Quirks, RequestTarget } from '../protocol'
import { loadImage, NO_OUTPUT, safeName, WireIds } from '../wire-format'

type InputItem = OpenAI.Responses.ResponseInputItem
type InputPart = OpenAI.Responses.ResponseInputText | OpenAI.Responses.ResponseInputImage
type Target = RequestTarget<ResponsesQuirks>

export interface ResponsesQuirks extends Quirks {
  noSummary?: boolean
  noInclude?: boolean
  noStrict?: boolean
  noItemIds?: boolean
  /** Encrypted reasoning that the server could not read, as after a change of account. */
  unreadable?: ReadonlySet<string>
}

/** Each item depends only on those before it, so a longer history extends the cached prefix. */
export async function inputItems(messages: Message[], target: Target): Promise<InputItem[]> {
  const items: InputItem[] = []
  const ids = new WireIds(target.model)
  for (const message of messages) {
    if (message.role === 'assistant') {
      items.push(...replyItems(message.reply, ids, target))
      continue
    }
    const content = await convertParts(message.parts, target)
    if (message.role === 'tool') {
      const output = content || NO_OUTPUT
      items.push({ type: 'function_call_output', call_id: ids.find(message.callId), output })
    } else if (content) items.push({ type: 'message', role: 'user', content })
  }
  return items
}

/** Text and calls go without item ids, which the server would look up among responses that it has not kept. */
function replyItems(reply: Reply, ids: WireIds, { host, model, quirks }: Target): InputItem[] {
  const own = reply.host === host && reply.model === model
  const reasoning = own ? readReasoningItems(reply) : []
  const reasoningBefore = (place: PlacedReasoning['before'], nth = 0): InputItem[] =>
    reasoning
      .filter(({ before, text = 0 }) => before === place && text === nth)
      .filter(({ item }) => !quirks.unreadable?.has(item.encrypted_content))
      .map(({ item }) => {
        // The status is for output only, and the SDK's type knows of no item without an id.
        const sent = { summary: [], ...item, status: undefined, id: quirks.noItemIds ? undefined : item.id }
        return sent as InputItem
      })

  const items: InputItem[] = []
  const whole = { text: reply.text, phase: own ? reply.opaque?.phase : undefined }
  const texts = (own && textsSchema.safeParse(reply.opaque?.texts).data) || [whole]
  for (const [nth, { text, phase }] of texts.entries()) {
    if (!text.trim()) continue
    items.push(...reasoningBefore('text', nth), {
      type: 'message',
      role: 'assistant',
      content: text,
      ...((phase === 'commentary' || phase === 'final_answer') && { phase }),
    })
  }
  for (const [position, call] of reply.calls.entries()) {
    items.push(...reasoningBefore(position), {
      type: 'function_call',
      call_id: ids.assign(call, own),
      name: safeName(call.name),
      arguments: call.arguments,
    })
  }
  return items
}

/** Text alone goes as a plain string, which is all that some servers take. */
async function convertParts(parts: Part[], target: Target): Promise<string | InputPart[]> {
  const wire: InputPart[] = []
  for (const part of parts) {
    const given = part.type === 'image' ? await loadImage(part, target) : { note: part.text }
    if ('url' in given) wire.push({ type: 'input_image', image_url: given.url, detail: 'auto' })
    else if (given.note.trim()) wire.push({ type: 'input_text', text: given.note })
  }
  return wire.every((part) => part.type === 'input_text') ? wire.map(({ text }) => text).join('\n\n') : wire
}

/** Nothing is stored on the server, so an item without its encrypted content cannot be sent back. */
export const reasoningItemSchema = z.looseObject({
  type: z.literal('reasoning'),
  encrypted_content: z.string().min(1),
})

/** The messages of a reply that had several, each with its phase. */
const textsSchema = z.array(z.object({ text: z.string(), phase: z.string().optional() }))

/** `before` is the reply's text, or the position of one of its calls. `text` counts the messages before it. */
const placedSchema = z.object({
  item: reasoningItemSchema,
  before: z.union([z.literal('text'), z.number()]),
  text: z.number().optional(),
})
export type PlacedReasoning = z.infer<typeof placedSchema>

const storedSchema = z.array(placedSchema).catch([])

export function readReasoningItems({ opaque }: Reply): PlacedReasoning[] {
  return opaque?.reasoning_items ? storedSchema.parse(opaque.reasoning_items) : []
}
