import { isRecord } from '#contract/json'
import type { Message, ModelRequest } from '../../agent/model'
import { sha256 } from '../../system/storage/blobs'
import { safeName } from './wire-format'

/** Depends on the name alone, so it stays the same when other tools come and go. */
export function wireName(name: string): string {
  if (safeName(name) === name) return name
  return `${safeName(name).slice(0, 55)}_${sha256(name).slice(0, 8)}`
}

/** A request with tool names and schemas that any server accepts. `ownName` maps a name back. */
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
        parameters: simplifySchema(tool.parameters, model),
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

type Schema = Record<string, unknown>

const DROPPED = ['$schema', '$id', '$comment', '$defs', 'definitions', '$ref']
const BRANCHES = ['anyOf', 'oneOf', 'allOf']
const NESTED = [...BRANCHES, 'items', 'prefixItems', 'additionalProperties', 'not']
/** References that each use the next one twice would otherwise grow without bound. */
const MAX_REFERENCES = 500

/** A tool's JSON Schema without the valid forms that make some provider refuse the whole request. */
export function simplifySchema(root: Schema, model: string): Schema {
  const isGemini = /gemini/i.test(model)
  const isKimi = /kimi|moonshot/i.test(model)
  let references = 0

  function visit(value: unknown, within: readonly string[]): unknown {
    if (Array.isArray(value)) return value.map((each) => visit(each, within))
    return isRecord(value) ? simplify(value, within) : value
  }

  function simplify(given: Schema, within: readonly string[]): Schema {
    const { $ref: pointer, ...rest } = given
    if (typeof pointer === 'string') {
      const target = resolve(root, pointer)
      // A schema that holds itself cannot be written out, so only its type is kept.
      const stops = within.includes(pointer) || ++references > MAX_REFERENCES
      return simplify({ ...(stops ? { type: target.type ?? 'object' } : target), ...rest }, [
        ...within,
        pointer,
      ])
    }

    const schema = Object.fromEntries(Object.entries(given).filter(([key]) => !DROPPED.includes(key)))
    if (isKimi && schema.type && Array.isArray(schema.anyOf)) {
      const { type, items, properties, required } = schema
      const shared = Object.fromEntries(
        Object.entries({ type, items, properties, required }).filter(([, value]) => value !== undefined),
      )
      schema.anyOf = schema.anyOf.filter(isRecord).map((branch) => ({ ...shared, ...branch }))
      for (const key of Object.keys(shared)) delete schema[key]
    }
    for (const key of NESTED) if (key in schema) schema[key] = visit(schema[key], within)
    if (isRecord(schema.properties)) {
      const properties = Object.entries(schema.properties)
      schema.properties = Object.fromEntries(properties.map(([name, each]) => [name, visit(each, within)]))
      schema.type ??= 'object'
    }

    const types: unknown[] = [schema.type].flat()
    if (types.includes('array')) schema.items ??= {}
    if (schema.type && !types.includes('object')) {
      delete schema.properties
      delete schema.required
    }
    if (isGemini) delete schema.additionalProperties
    return schema
  }

  const schema = simplify(root, ['#'])
  return { ...schema, type: 'object', properties: schema.properties ?? {} }
}

/** An empty schema for a reference that leads nowhere, or out of the document. */
function resolve(root: Schema, pointer: string): Schema {
  const [start, ...steps] = pointer.split('/')
  let found: unknown = start === '#' ? root : undefined
  for (const step of steps) {
    const key = step.replaceAll('~1', '/').replaceAll('~0', '~')
    found = Array.isArray(found) ? found[Number(key)] : isRecord(found) ? found[key] : undefined
  }
  return isRecord(found) ? found : {}
}
