import type { OpenAI } from 'openai'
import { listImages, type Part, type Reply, joinText, textPart } from '#contract/messages'
import { presetAt } from '#contract/providers'
import type { Message } from '../../../agent/model'
import { findFamily } from '../../families'
import type { Quirks, RequestTarget } from '../protocol'
import { loadImage, NO_OUTPUT, safeName, WireIds } from '../wire-format'

type WireMessage = OpenAI.ChatCompletionMessageParam
type WirePart = OpenAI.ChatCompletionContentPartText | OpenAI.ChatCompletionContentPartImage
type Target = RequestTarget<ChatQuirks>

export interface ChatQuirks extends Quirks {
  /** The server wants the other of `max_tokens` and `max_completion_tokens`. */
  capSwapped?: boolean
  /** What to send as `reasoning_content` for a reply that has none. DeepSeek and Kimi demand the field. */
  reasoningFiller?: string
  noReasoning?: boolean
  /** The server refuses the family's switch for reasoning, or the level `none` beside it. */
  noSwitch?: boolean
  noLevel?: boolean
  /** Gemini demands a signature even on calls that another model made. */
  signsCalls?: boolean
  noStreamOptions?: boolean
  noCacheMarks?: boolean
  /** Mistral's servers and templates want a reply between a tool's result and the user's next message. */
  repliesAfterTools?: boolean
}

const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } }

/** Each message depends only on those before it, so a longer history extends the cached prefix. */
export async function wireMessages(messages: Message[], target: Target): Promise<WireMessage[]> {
  const wire: WireMessage[] = []
  const ids = new WireIds(target.model)
  /** User content waits here, so that it merges and never comes between the results of one batch. */
  let waiting: Part[] = []

  async function flush(): Promise<void> {
    const content = await userContent(waiting, target)
    if (content.length > 0 && target.quirks.repliesAfterTools && wire.at(-1)?.role === 'tool')
      wire.push({ role: 'assistant', content: 'I have the results.' })
    if (content.length > 0) wire.push({ role: 'user', content })
    waiting = []
  }

  for (const message of messages) {
    if (message.role === 'user') {
      waiting.push(...message.parts)
    } else if (message.role === 'tool') {
      const id = ids.find(message.callId)
      const images = listImages(message.parts)
      const text = joinText(message.parts)
      const placeholder = images.length > 0 ? '(The image follows.)' : NO_OUTPUT
      wire.push({ role: 'tool', tool_call_id: id, content: text.trim() ? text : placeholder })
      // A tool message cannot hold an image.
      if (images.length > 0) waiting.push(textPart(`From the result of tool call ${id}:`), ...images)
    } else if (message.reply.text.trim() || message.reply.calls.length > 0) {
      await flush()
      wire.push(assistantMessage(message.reply, ids, target))
    }
  }
  await flush()
  return wire
}

/** The server of a maker of open models, which wants its own fields. Other hosts of those models differ. */
export function isMakersServer(baseUrl: string): boolean {
  return ['deepseek', 'qwen', 'glm', 'kimi'].includes(presetAt(baseUrl)?.id ?? '')
}

function assistantMessage(reply: Reply, ids: WireIds, target: Target): WireMessage {
  const { host, model, quirks, connection } = target
  const own = reply.host === host
  const isSameModel = own && reply.model === model
  const opaque = own ? reply.opaque : undefined
  const calls = reply.calls.map((call, position) => ({
    id: ids.assign(call, isSameModel),
    type: 'function' as const,
    function: { name: safeName(call.name), arguments: call.arguments },
    extra_content:
      (own ? call.opaque?.extra_content : undefined) ??
      (quirks.signsCalls && position === 0 ? UNSIGNED : undefined),
  }))

  // Reasoning goes back as it came, since a server rejects or ignores the other forms.
  const cameAs = reply.reasoning !== '' && !quirks.noReasoning ? opaque?.reasoningField : undefined
  const isDemanded = findFamily(model).demandsReasoning && isMakersServer(connection.endpoint.baseUrl)
  const filler = quirks.noReasoning ? undefined : (quirks.reasoningFiller ?? (isDemanded ? '' : undefined))
  const details = isSameModel ? opaque?.reasoning_details : undefined
  const providerFields = {
    reasoning_content: cameAs === 'reasoning_content' ? reply.reasoning : filler,
    // The details hold the same words, with their signatures.
    reasoning: cameAs === 'reasoning' && isSameModel && !details ? reply.reasoning : undefined,
    reasoning_details: details,
    extra_content: opaque?.extra_content,
  }
  return {
    role: 'assistant',
    content: assistantContent(reply, isSameModel ? cameAs : undefined),
    ...providerFields,
    ...(calls.length > 0 && { tool_calls: calls }),
  }
}

function assistantContent(
  { text, reasoning, model }: Reply,
  cameAs: unknown,
): OpenAI.ChatCompletionAssistantMessageParam['content'] {
  if (cameAs === 'content') return `<think>${reasoning}</think>\n\n${text}`
  if (cameAs !== 'parts' || findFamily(model).maker !== 'mistral') return text.trim() ? text : null
  // Mistral's own form, which the SDK's type lacks. Other servers take only a string here.
  const parts: object[] = [{ type: 'thinking', thinking: [textPart(reasoning)] }]
  if (text.trim()) parts.push(textPart(text))
  return parts as OpenAI.ChatCompletionContentPartText[]
}

/** Text alone goes as a plain string, which is all that some servers take. */
async function userContent(parts: Part[], target: Target): Promise<string | WirePart[]> {
  const wire: WirePart[] = []
  for (const part of parts) {
    const given = part.type === 'image' ? await loadImage(part, target) : { note: part.text }
    if ('url' in given) wire.push({ type: 'image_url', image_url: given })
    else if (given.note.trim()) wire.push({ type: 'text', text: given.note })
  }
  return wire.every((part) => part.type === 'text') ? joinText(wire) : wire
}

const MARK = { cache_control: { type: 'ephemeral' } }

/**
 * Claude caches only up to a mark, and refuses a fifth. Three are set: on the system prompt, where the last
 * request ended, which is read from the cache, and at the end, which is written to it.
 */
export function addCacheMarks(messages: WireMessage[]): WireMessage[] {
  const ends = [messages.findLastIndex(({ role }) => role === 'assistant') - 1, messages.length - 1]
  return messages.map((message, index) =>
    message.role === 'system' || ends.includes(index) ? addMark(message) : message,
  )
}

function addMark(message: WireMessage): WireMessage {
  if (message.role !== 'system' && message.role !== 'user' && message.role !== 'tool') return message
  if (typeof message.content === 'string') {
    return { ...message, content: [{ type: 'text', text: message.content, ...MARK }] }
  }
  if (message.role !== 'user') return message
  const last = message.content.findLast((part) => part.type === 'text')
  return { ...message, content: message.content.map((part) => (part === last ? { ...part, ...MARK } : part)) }
}
