import type { Message, ModelRequest } from '../../agent/model'
import { sha256 } from '../../system/storage/blobs'
import { plainSchema } from './plain-schema'
import { safeName } from './replay'

/** Depends on the name alone, so it stays the same when other tools come and go. */
export function wireName(name: string): string {
  if (safeName(name) === name) return name
  return `${safeName(name).slice(0, 55)}_${sha256(name).slice(0, 8)}`
}

/** A request with tool names and schemas that any server takes, and the way back to our own names. */
export class WireTools {
  readonly request: ModelRequest
  readonly #ownNames: Map<string, string>

  constructor(request: ModelRequest, model: string, refused: readonly string[] = []) {
    const wireNames = new Map(request.tools.map(({ name }) => [name, wireName(name)]))
    this.#ownNames = new Map([...wireNames].map(([own, wire]) => [wire, own]))

    const tools = request.tools
      .map((tool) => ({
        ...tool,
        name: wireName(tool.name),
        parameters: plainSchema(tool.parameters, model),
      }))
      .filter(({ name }) => !refused.includes(name))
    const messages = request.messages.map((message): Message => {
      if (message.role !== 'assistant') return message
      const calls = message.reply.calls.map((call) => ({
        ...call,
        name: wireNames.get(call.name) ?? call.name,
      }))
      return { ...message, reply: { ...message.reply, calls } }
    })
    this.request = { ...request, tools, messages }
  }

  ownName(name: string): string {
    return this.#ownNames.get(name) ?? name
  }
}
