import { isRecord } from '#contract/json'

type Schema = Record<string, unknown>

const DROPPED = ['$schema', '$id', '$comment', '$defs', 'definitions', '$ref']
const BRANCHES = ['anyOf', 'oneOf', 'allOf']
const NESTED = [...BRANCHES, 'items', 'prefixItems', 'additionalProperties', 'not']
/** References that each use the next one twice would otherwise grow without bound. */
const MAX_REFERENCES = 500

/** A tool's JSON Schema without the valid forms that make some provider refuse the whole request. */
export function plainSchema(root: Schema, model: string): Schema {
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
