import type { OpenAI } from 'openai'
import { type ImagePart, imagesOf, type Part, type Reply, textOf, textPart } from '#contract/messages'
import type { Message } from '../../../agent/model'
import { hostOf } from '../../profiles/endpoint'
import type { Recipient } from '../protocol'
import { imageFor, NO_OUTPUT, safeName, WireIds } from '../replay'

type WireMessage = OpenAI.ChatCompletionMessageParam
type WirePart = OpenAI.ChatCompletionContentPartText | OpenAI.ChatCompletionContentPartImage

const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } }

/** Each message depends only on those before it, so a longer history extends the cached prefix. */
export async function wireMessages(messages: Message[], recipient: Recipient): Promise<WireMessage[]> {
  const wire: WireMessage[] = []
  const ids = new WireIds()
  /** User content waits here, so that it merges and never comes between the results of one batch. */
  let waiting: Part[] = []

  async function flush(): Promise<void> {
    const content = await userContent(waiting, recipient)
    if (content.length > 0) wire.push({ role: 'user', content })
    waiting = []
  }

  for (const message of messages) {
    if (message.role === 'user') {
      waiting.push(...message.parts)
    } else if (message.role === 'tool') {
      const id = ids.of(message.callId)
      const images = imagesOf(message.parts)
      const text = textOf(message.parts)
      const placeholder = images.length > 0 ? '(The image follows.)' : NO_OUTPUT
      wire.push({ role: 'tool', tool_call_id: id, content: text.trim() ? text : placeholder })
      // A tool message cannot hold an image.
      if (images.length > 0) waiting.push(textPart(`From the result of tool call ${id}:`), ...images)
    } else if (message.reply.text.trim() || message.reply.calls.length > 0) {
      await flush()
      wire.push(assistantMessage(message.reply, ids, recipient))
    }
  }
  await flush()
  return wire
}

function assistantMessage(reply: Reply, ids: WireIds, { connection, quirks }: Recipient): WireMessage {
  const own = reply.host === hostOf(connection.endpoint.baseUrl)
  const opaque = own ? reply.opaque : undefined
  const calls = reply.calls.map((call, position) => ({
    id: ids.assign(call),
    type: 'function' as const,
    function: { name: safeName(call.name), arguments: call.arguments },
    extra_content:
      (own ? call.opaque?.extra_content : undefined) ??
      (quirks.signsCalls && position === 0 ? UNSIGNED : undefined),
  }))

  // Servers that send reasoning under another name reject this field.
  const replays = opaque?.reasoningField === 'reasoning_content' && reply.reasoning !== ''
  const reasoning = replays ? reply.reasoning : quirks.reasoningFiller
  const providerFields = {
    reasoning_content: quirks.noReasoning ? undefined : reasoning,
    reasoning_details: opaque?.reasoning_details,
    extra_content: opaque?.extra_content,
  }
  return {
    role: 'assistant',
    content: reply.text.trim() ? reply.text : null,
    ...providerFields,
    ...(calls.length > 0 && { tool_calls: calls }),
  }
}

/** Text alone goes as a plain string, which is all that some servers take. */
async function userContent(parts: Part[], recipient: Recipient): Promise<string | WirePart[]> {
  const wire: WirePart[] = []
  for (const part of parts) {
    if (part.type === 'image') wire.push(await imagePart(part, recipient))
    else if (part.text.trim()) wire.push({ type: 'text', text: part.text })
  }
  return wire.every((part) => part.type === 'text') ? textOf(wire) : wire
}

async function imagePart(part: ImagePart, recipient: Recipient): Promise<WirePart> {
  const image = await imageFor(part, recipient)
  return 'url' in image ? { type: 'image_url', image_url: image } : { type: 'text', text: image.note }
}
