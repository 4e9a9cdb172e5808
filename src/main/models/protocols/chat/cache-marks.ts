import type { OpenAI } from 'openai'

type WireMessage = OpenAI.ChatCompletionMessageParam

const MARK = { cache_control: { type: 'ephemeral' } }

/**
 * Claude caches only up to a mark, and refuses a fifth. Three are set: on the system prompt, where the last
 * request ended, which is read from the cache, and at the end, which is written to it.
 */
export function withCacheMarks(messages: WireMessage[]): WireMessage[] {
  const ends = [messages.findLastIndex(({ role }) => role === 'assistant') - 1, messages.length - 1]
  return messages.map((message, index) =>
    message.role === 'system' || ends.includes(index) ? marked(message) : message,
  )
}

function marked(message: WireMessage): WireMessage {
  if (message.role !== 'system' && message.role !== 'user' && message.role !== 'tool') return message
  if (typeof message.content === 'string') {
    return { ...message, content: [{ type: 'text', text: message.content, ...MARK }] }
  }
  if (message.role !== 'user') return message
  const last = message.content.findLast((part) => part.type === 'text')
  return { ...message, content: message.content.map((part) => (part === last ? { ...part, ...MARK } : part)) }
}
