// Converts an MCP tool's arguments to the types of its schema. Names are left alone: only the server knows their meaning.
import { isRecord, parseJson } from '#contract/json'
import { simplifySchema } from '../models/protocols/wire-format'

type Fields = Record<string, unknown>

function findType(value: unknown): string {
  if (Number.isInteger(value)) return 'integer'
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value
}

/** The schemas of which a value has to fit one. */
function listAlternatives(schema: unknown): Fields[] {
  if (!isRecord(schema)) return [{}]
  const { anyOf, oneOf, allOf, ...own } = schema
  const branches = anyOf ?? oneOf ?? allOf
  if (!Array.isArray(branches) || branches.length === 0) return [own]
  return branches.flatMap(listAlternatives).map((branch) => ({ ...own, ...branch }))
}

function allowsType(schema: Fields, value: unknown): boolean {
  const listed: unknown = 'const' in schema ? [schema.const] : schema.enum
  const types = schema.type ? [schema.type].flat() : Array.isArray(listed) ? listed.map(findType) : null
  if (!types || (value === null && schema.nullable === true)) return true
  return types.includes(findType(value)) || (typeof value === 'number' && types.includes('number'))
}

export function hasRoundedNumber(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER
  return typeof value === 'object' && value !== null && Object.values(value).some(hasRoundedNumber)
}

/** What else the model can have meant, the likeliest first. */
function listReadings(value: unknown): unknown[] {
  if (value === null) return []
  if (typeof value !== 'string')
    return [
      ...(Number.isSafeInteger(value) || typeof value === 'boolean' ? [JSON.stringify(value)] : []),
      [value],
    ]
  const parsed = parseJson(/^\s*(true|false)\s*$/i.test(value) ? value.toLowerCase() : value)
  // A list that is broken or empty is not one item.
  const asItem = /^\s*(\[|$)/.test(value) ? [] : [[value]]
  return [...(parsed === undefined || hasRoundedNumber(parsed) ? [] : [parsed]), ...asItem]
}

function convertValue(given: unknown, schema: unknown, path: string, notes: Set<string>): unknown {
  const alternatives = listAlternatives(schema)
  const fits = (value: unknown): boolean => alternatives.some((one) => allowsType(one, value))
  const [value = given] = fits(given) ? [] : listReadings(given).filter(fits)
  if (value !== given) notes.add(`The argument ${path} was converted to the type ${findType(value)}.`)
  const fitting = alternatives.filter((one) => allowsType(one, value))
  if (isRecord(value)) return convertFields(value, fitting, `${path}.`, notes)
  if (!Array.isArray(value)) return value
  return value.map((item: unknown, index) => {
    const anyOf = fitting.map(({ prefixItems, items }): unknown => {
      const tuple = prefixItems ?? items
      return Array.isArray(tuple) ? tuple[index] : items
    })
    return convertValue(item, { anyOf }, `${path}[]`, notes)
  })
}

function convertFields(given: Fields, schemas: Fields[], prefix: string, notes: Set<string>): Fields {
  const entries = Object.entries(given).flatMap(([name, value]): [string, unknown][] => {
    const anyOf = schemas.flatMap(({ properties, additionalProperties }): unknown[] => {
      const own =
        isRecord(properties) && Object.hasOwn(properties, name) ? properties[name] : additionalProperties
      return isRecord(own) ? [own] : []
    })
    // Models send `null` for what they mean to leave out.
    if (value === null && !listAlternatives({ anyOf }).some((one) => allowsType(one, null))) return []
    return [[name, convertValue(value, { anyOf }, prefix + name, notes)]]
  })
  return Object.fromEntries(entries)
}

/** A value that already has an allowed type is never changed. `notes` tell the model what was. */
export function convertArguments(given: Fields, schema: Fields): { input: Fields; notes: string[] } {
  const notes = new Set<string>()
  return { input: convertFields(given, [simplifySchema(schema, '')], '', notes), notes: [...notes] }
}
