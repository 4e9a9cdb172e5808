import type { ImagePart, ToolCall } from '#contract/messages'
import { isRecord } from '#contract/json'
import type { Message, ModelRequest } from '../../agent/model'
import { sha256 } from '../../system/storage/blobs'
import { findFamily } from '../families'
import type { RequestTarget } from './protocol'

const SAFE_ID = /^[\w-]{1,40}$/
const IMAGE_MISSING = '[An image was here, but its file is no longer available.]'
const IMAGE_UNSEEN = '[An image was here, but this model cannot take images. Tell the user if it matters.]'

export const NO_OUTPUT = '(no output)'

/** The provider's id where every server would take it, and otherwise ours. */
export class WireIds {
  readonly #byCall = new Map<string, string>()
  readonly #used = new Set<string>()

  assign({ id, wireId = '' }: ToolCall): string {
    const chosen = SAFE_ID.test(wireId) && !this.#used.has(wireId) ? wireId : id
    this.#byCall.set(id, chosen)
    this.#used.add(chosen)
    return chosen
  }

  find(callId: string): string {
    return this.#byCall.get(callId) ?? callId
  }
}

/** A model can invent a name that no server would accept in the history. */
export function safeName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 64)
}

/** The image as a data URL, or the note that goes in its place. */
export async function loadImage(
  { blob, mediaType }: ImagePart,
  { blobs, quirks }: RequestTarget,
): Promise<{ url: string } | { note: string }> {
  if (quirks.noImages) return { note: IMAGE_UNSEEN }
  const bytes = await blobs.get(blob)
  return bytes ? { url: `data:${mediaType};base64,${bytes.toString('base64')}` } : { note: IMAGE_MISSING }
}

/** A copy without lone surrogates, which cutting text can leave behind and strict JSON parsers reject. */
export function makeWellFormed<Value>(value: Value): Value {
  return repair(value) as Value
}

function repair(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed()
  if (Array.isArray(value)) return value.map(repair)
  if (!isRecord(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key.toWellFormed(), repair(inner)]))
}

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
  const { refusesSchema } = findFamily(model)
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
      const inlined = stops ? { type: target.type ?? 'object' } : target
      return simplify({ ...inlined, ...rest }, [...within, pointer])
    }

    const schema = Object.fromEntries(Object.entries(given).filter(([key]) => !DROPPED.includes(key)))
    if (refusesSchema === 'typed-unions' && schema.type && Array.isArray(schema.anyOf)) {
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
    if (refusesSchema === 'open-objects') delete schema.additionalProperties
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
