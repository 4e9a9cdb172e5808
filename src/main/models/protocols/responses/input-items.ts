import type { OpenAI } from 'openai'
import type { Part, Reply } from '#contract/messages'
import type { Message } from '../../../agent/model'
import { hostOf } from '../../profiles/endpoint'
import type { Recipient } from '../protocol'
import { imageFor, NO_OUTPUT, safeName, WireIds } from '../replay'
import { type PlacedReasoning, reasoningItemsOf } from './reasoning-items'

type InputItem = OpenAI.Responses.ResponseInputItem
type InputPart = OpenAI.Responses.ResponseInputText | OpenAI.Responses.ResponseInputImage

/** Each item depends only on those before it, so a longer history extends the cached prefix. */
export async function inputItems(messages: Message[], recipient: Recipient): Promise<InputItem[]> {
  const items: InputItem[] = []
  const ids = new WireIds()
  for (const message of messages) {
    if (message.role === 'assistant') {
      items.push(...replyItems(message.reply, ids, recipient))
      continue
    }
    const content = await contentOf(message.parts, recipient)
    if (message.role === 'tool') {
      items.push({
        type: 'function_call_output',
        call_id: ids.of(message.callId),
        output: content || NO_OUTPUT,
      })
    } else if (content) items.push({ type: 'message', role: 'user', content })
  }
  return items
}

/** Text and calls go without item ids, which the server would look up among responses that it has not kept. */
function replyItems(reply: Reply, ids: WireIds, { connection, model, quirks }: Recipient): InputItem[] {
  const own = reply.host === hostOf(connection.endpoint.baseUrl) && reply.model === model
  const reasoning = own ? reasoningItemsOf(reply) : []
  const reasoningBefore = (place: PlacedReasoning['before']): InputItem[] =>
    reasoning
      .filter(({ item, before }) => before === place && !quirks.unreadable?.has(item.encrypted_content))
      .map(({ item }) => {
        // The status is for output only, and the SDK's type knows of no item without an id.
        const sent = { summary: [], ...item, status: undefined, id: quirks.noItemIds ? undefined : item.id }
        return sent as InputItem
      })

  const items: InputItem[] = []
  if (reply.text.trim()) {
    const phase = own ? reply.opaque?.phase : undefined
    items.push(...reasoningBefore('text'), {
      type: 'message',
      role: 'assistant',
      content: reply.text,
      ...((phase === 'commentary' || phase === 'final_answer') && { phase }),
    })
  }
  for (const [position, call] of reply.calls.entries()) {
    items.push(...reasoningBefore(position), {
      type: 'function_call',
      call_id: ids.assign(call),
      name: safeName(call.name),
      arguments: call.arguments,
    })
  }
  return items
}

/** Text alone goes as a plain string, which is all that some servers take. */
async function contentOf(parts: Part[], recipient: Recipient): Promise<string | InputPart[]> {
  const wire: InputPart[] = []
  for (const part of parts) {
    const given = part.type === 'image' ? await imageFor(part, recipient) : { note: part.text }
    if ('url' in given) wire.push({ type: 'input_image', image_url: given.url, detail: 'auto' })
    else if (given.note.trim()) wire.push({ type: 'input_text', text: given.note })
  }
  return wire.every((part) => part.type === 'input_text') ? wire.map(({ text }) => text).join('\n\n') : wire
}
