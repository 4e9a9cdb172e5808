import { parseJson } from '#contract/json'
import { joinText, listImages, type Part, textPart } from '#contract/messages'
import type { Message } from '../../../agent/model'
import type { RequestTarget } from '../protocol'
import { loadImage, NO_OUTPUT, safeName, WireIds } from '../wire-format'

interface WireMessage {
  role: 'system' | 'user' | 'assistant' | 'tool'
  content: string
  /** In base64. */
  images?: string[]
  thinking?: string
  tool_calls?: { id: string; function: { index: number; name: string; arguments: unknown } }[]
  tool_name?: string
  tool_call_id?: string
}

export async function wireMessages(messages: Message[], target: RequestTarget): Promise<WireMessage[]> {
  const wire: WireMessage[] = []
  const ids = new WireIds()
  const names = new Map<string, string>()
  /** User content waits here, so that it merges and never comes between the results of one batch. */
  const waiting: Part[] = []

  for (const message of messages) {
    if (message.role === 'user') {
      waiting.push(...message.parts)
    } else if (message.role === 'tool') {
      const name = names.get(message.callId)
      const images = listImages(message.parts)
      const text = joinText(message.parts)
      const content = text.trim() ? text : images.length > 0 ? '(The image follows.)' : NO_OUTPUT
      wire.push({ role: 'tool', content, tool_name: name, tool_call_id: ids.find(message.callId) })
      // The templates of many models show images only in a user's message.
      if (images.length > 0) waiting.push(textPart(`From the result of ${name}:`), ...images)
    } else if (message.reply.text.trim() || message.reply.calls.length > 0) {
      const { text, reasoning, calls, host } = message.reply
      const wireCalls = calls.map((call, index) => {
        const name = safeName(call.name)
        names.set(call.id, name)
        return { id: ids.assign(call), function: { index, name, arguments: parseJson(call.arguments) } }
      })
      wire.push(...(await userMessages(waiting.splice(0), target)), {
        role: 'assistant',
        content: text,
        ...(reasoning && host === target.host && { thinking: reasoning }),
        ...(calls.length > 0 && { tool_calls: wireCalls }),
      })
    }
  }
  return [...wire, ...(await userMessages(waiting, target))]
}

/** One message, or none when the parts hold nothing. */
async function userMessages(parts: Part[], target: RequestTarget): Promise<WireMessage[]> {
  const texts: string[] = []
  const images: string[] = []
  for (const part of parts) {
    const given = part.type === 'image' ? await loadImage(part, target) : { note: part.text }
    if ('url' in given) images.push(given.url.slice(given.url.indexOf(',') + 1))
    else if (given.note.trim()) texts.push(given.note)
  }
  if (texts.length + images.length === 0) return []
  return [{ role: 'user', content: texts.join('\n\n'), ...(images.length > 0 && { images }) }]
}
