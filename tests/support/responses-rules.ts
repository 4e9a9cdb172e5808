import type { ChatBody, WireMessage, WirePart } from './chat-rules'

export interface ResponsesBody {
  model: string
  instructions?: string
  input: any[]
  tools?: any[]
  [field: string]: any
}

const CHAT_ONLY = ['messages', 'max_tokens', 'max_completion_tokens', 'reasoning_effort', 'stream_options']

/** What the scripted server encrypts. Only the same port and model can read it. */
export function sealFor(port: number, model: string): string {
  return `sealed:${port}:${model}:`
}

/** The same request in the shape of Chat Completions, so that one script and one set of rules serve both. */
export function asChatBody({ instructions, input, tools, ...rest }: ResponsesBody): ChatBody {
  const messages: WireMessage[] = instructions ? [{ role: 'system', content: instructions }] : []
  for (const item of input) {
    if (item.type === 'function_call') {
      if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', content: null })
      const made = {
        id: item.call_id,
        type: 'function',
        function: { name: item.name, arguments: item.arguments },
      }
      ;(messages.at(-1)!.tool_calls ??= []).push(made)
    } else if (item.type === 'function_call_output') {
      // Unlike a tool message, it may hold images.
      const content = Array.isArray(item.output)
        ? item.output.map((part: any) => part.text ?? '[image]').join('\n\n')
        : item.output
      messages.push({ role: 'tool', tool_call_id: item.call_id, content })
    } else if (item.type !== 'reasoning') {
      messages.push({
        role: item.role,
        content: Array.isArray(item.content) ? item.content.map(asChatPart) : item.content,
      })
    }
  }
  return {
    ...rest,
    messages,
    ...(tools && { tools: tools.map((tool) => ({ type: tool.type, function: tool })) }),
  }
}

function asChatPart({ type, text, image_url: url }: any): WirePart {
  return type === 'input_image' ? { type: 'image_url', image_url: { url } } : { type: 'text', text }
}

/** What the Responses API refuses beyond the rules that it shares with Chat Completions. */
export function responsesFaults(body: ResponsesBody, seal: string): string[] {
  const faults = CHAT_ONLY.filter((name) => name in body).map(
    (name) => `${name} belongs to the other protocol`,
  )
  if (body.store !== false) faults.push('store is not false')
  if (body.max_output_tokens < 16) faults.push('the output cap is below 16')
  for (const [index, item] of body.input.entries()) {
    const fault = (words: string) => faults.push(`input[${index}] ${words}`)
    if (item.type === 'reasoning') {
      const next = body.input.slice(index).find(({ type }) => type !== 'reasoning')
      if (!item.encrypted_content) fault('is reasoning that was not stored')
      else if (item.encrypted_content.startsWith('sealed:') && !item.encrypted_content.startsWith(seal)) {
        fault('is reasoning of another host or model')
      }
      if (!Array.isArray(item.summary)) fault('has no summary')
      if (next?.type !== 'function_call' && next?.role !== 'assistant') fault('lacks its following item')
    } else if (item.id) fault('has an id that was not stored')
    for (const field of ['status', 'reasoning_content', 'tool_calls'])
      if (field in item) fault(`has ${field}`)
    for (const part of [item.content, item.output].filter(Array.isArray).flat()) {
      const isImage = part.type === 'input_image' && typeof part.image_url === 'string'
      if (item.type !== 'reasoning' && part.type !== 'input_text' && !isImage)
        fault(`has a ${part.type} part`)
    }
  }
  return faults
}
