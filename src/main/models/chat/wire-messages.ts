import type { OpenAI } from 'openai'
import { type ImagePart, type Part, type Reply, textOf, textPart, type ToolCall } from '#contract/messages'
import type { Message } from '../../agent/model'
import type { BlobStore } from '../../system/blobs'
import type { Quirks } from './quirks'

type WireMessage = OpenAI.ChatCompletionMessageParam
type WirePart = OpenAI.ChatCompletionContentPartText | OpenAI.ChatCompletionContentPartImage

export interface Recipient {
  host: string
  quirks: Quirks
  blobs: BlobStore
}

const SAFE_ID = /^[\w-]{1,40}$/
const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } }
const IMAGE_MISSING = '[An image was here, but its file is no longer available.]'
const IMAGE_UNSEEN = '[An image was here, but this model cannot take images. Tell the user if it matters.]'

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
      const images = message.parts.filter((part) => part.type === 'image')
      const text = textOf(message.parts)
      const placeholder = images.length > 0 ? '(The image follows.)' : '(no output)'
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

/** The provider's id where every server would take it, and otherwise ours. */
class WireIds {
  readonly #byCall = new Map<string, string>()
  readonly #used = new Set<string>()

  assign({ id, wireId = '' }: ToolCall): string {
    const chosen = SAFE_ID.test(wireId) && !this.#used.has(wireId) ? wireId : id
    this.#byCall.set(id, chosen)
    this.#used.add(chosen)
    return chosen
  }

  of(callId: string): string {
    return this.#byCall.get(callId) ?? callId
  }
}

function assistantMessage(reply: Reply, ids: WireIds, { host, quirks }: Recipient): WireMessage {
  const own = reply.host === host
  const opaque = own ? reply.opaque : undefined
  const calls = reply.calls.map((call, position) => ({
    id: ids.assign(call),
    type: 'function' as const,
    // A model can invent a name that no server would take back.
    function: { name: call.name.replace(/[^\w-]/g, '_').slice(0, 64), arguments: call.arguments },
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

async function imagePart({ blob, mediaType }: ImagePart, { blobs, quirks }: Recipient): Promise<WirePart> {
  if (quirks.noImages) return { type: 'text', text: IMAGE_UNSEEN }
  const bytes = await blobs.get(blob)
  if (!bytes) return { type: 'text', text: IMAGE_MISSING }
  return { type: 'image_url', image_url: { url: `data:${mediaType};base64,${bytes.toString('base64')}` } }
}
