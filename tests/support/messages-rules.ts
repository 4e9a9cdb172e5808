import { createHash } from 'node:crypto'
import type { ChatBody, WireMessage, WirePart } from './chat-rules'
import { promptBlocks, withoutMarks } from './prompt-cache'

export interface MessagesBody {
  model: string
  max_tokens: number
  system?: string | any[]
  messages: { role: string; content: any[] }[]
  tools?: any[]
  [field: string]: any
}

const FIELDS = ['model', 'max_tokens', 'system', 'messages', 'tools', 'thinking', 'output_config', 'stream']
const BUDGET_ONLY = /claude-\w+-4-5/
const ADAPTIVE_ONLY = /claude-\w+-(4-[7-9]|[5-9])/

const isThinking = ({ type }: { type: string }) => type === 'thinking' || type === 'redacted_thinking'

/** The signature of a reply to the first `count` messages. Claude's is bound to all that came before it. */
export function signatureFor(body: MessagesBody, seal: string, count = body.messages.length): string {
  if (!body.model.includes('claude')) return seal
  const prefix = withoutMarks(promptBlocks({ ...body, messages: body.messages.slice(0, count) }))
  return seal + createHash('sha256').update(prefix).digest('hex').slice(0, 16)
}

/** The same request in the shape of Chat Completions, so that one script and one set of rules serve both. */
export function messagesAsChatBody({ system, messages, tools, ...rest }: MessagesBody): ChatBody {
  const joined = (content: string | any[]) =>
    Array.isArray(content) ? content.map((part) => part.text ?? '[image]').join('\n\n') : content
  const chat: WireMessage[] = system ? [{ role: 'system', content: joined(system) }] : []
  for (const { role, content } of messages) {
    const only = (...types: string[]) => content.filter(({ type }) => types.includes(type))
    for (const result of only('tool_result'))
      chat.push({ role: 'tool', tool_call_id: result.tool_use_id, content: joined(result.content) })
    const calls = only('tool_use').map(({ id, name, input }) => ({
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
    }))
    const parts = only('text', 'image')
    if (parts.length === 0 && role === 'user' && content.length > 0) continue
    const text = only('image').length > 0 ? parts.map(asChatPart) : joined(parts) || null
    chat.push({ role, content: text, ...(calls.length > 0 && { tool_calls: calls }) })
  }
  const functions = tools?.map(({ name, description, input_schema: parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }))
  return { ...rest, messages: chat, ...(functions && { tools: functions }) }
}

function asChatPart({ text, source }: any): WirePart {
  if (!source) return { type: 'text', text }
  return { type: 'image_url', image_url: { url: `data:${source.media_type};base64,${source.data}` } }
}

/** What the Messages API refuses beyond the rules that it shares with Chat Completions. */
export function messagesFaults(body: MessagesBody, seal: string, version: unknown): string[] {
  const { messages, max_tokens: cap } = body
  const faults = Object.keys(body).flatMap((name) => (FIELDS.includes(name) ? [] : `${name} is no field`))
  if (!version) faults.push('anthropic-version is missing')
  if (!Number.isInteger(cap) || cap < 1) faults.push('the output cap is missing')
  if (messages.at(-1)?.role !== 'user') faults.push('the conversation must end with a user message')
  const { head, rest } = promptBlocks(body)
  if ([...head, ...rest].filter((block) => 'cache_control' in block).length > 4)
    faults.push('there are more than 4 cache marks')

  for (const [index, { role, content }] of messages.entries()) {
    const fault = (words: string) => faults.push(`messages.${index} ${words}`)
    if (role !== (index % 2 === 0 ? 'user' : 'assistant')) fault('breaks the order of roles')
    if (content.length > 0 && isThinking(content.at(-1))) fault('ends with a thought')
    for (const [position, block] of content.entries()) {
      const inner = Array.isArray(block.content) ? block.content : []
      if ([block, ...inner].some(({ type, text }) => type === 'text' && !text.trim())) fault('has empty text')
      if (block.type === 'tool_use' && !/^[\w-]+$/.test(block.id)) fault(`has the bad id ${block.id}`)
      if (block.type === 'tool_result' && position > 0 && content[position - 1].type !== 'tool_result')
        fault('has a result after other content')
      if (!isThinking(block)) continue
      if (block.cache_control) fault('has a cache mark on a thought')
      const signature = block.signature ?? block.data
      // A signature that a script made up is taken on trust.
      const isChecked = signature.startsWith('sealed:') || (!signature && body.model.includes('claude'))
      if (isChecked && signature !== signatureFor(body, seal, index))
        fault('has a thought of another host, model or conversation')
    }
  }
  return [...faults, ...thinkingFaults(body)]
}

function thinkingFaults({ model, thinking, output_config: output, max_tokens: cap, messages }: MessagesBody) {
  const faults: string[] = []
  if (BUDGET_ONLY.test(model) && (thinking?.type === 'adaptive' || output))
    faults.push('this model takes only a budget')
  if (output && !['low', 'medium', 'high', 'xhigh', 'max'].includes(output.effort))
    faults.push(`${output.effort} is no level`)
  if (thinking?.type !== 'enabled') return faults
  if (ADAPTIVE_ONLY.test(model)) faults.push('this model takes no budget')
  if (!(thinking.budget_tokens >= 1024 && thinking.budget_tokens < cap))
    faults.push('the budget is below 1024 or not below the cap')
  const asked = messages.findLastIndex(
    ({ role, content }) => role === 'user' && content[0]?.type !== 'tool_result',
  )
  const opening = messages[asked + 1]?.content[0]
  if (opening && !isThinking(opening)) faults.push('the tool loop does not start with a thought')
  return faults
}
