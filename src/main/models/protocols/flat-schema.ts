// Providers refuse a whole request if one tool has a union or a condition at the top of its schema.
import { isDeepStrictEqual } from 'node:util'
import { isRecord } from '#contract/json'

type Schema = Record<string, unknown>

export const REFUSED_AT_TOP = ['anyOf', 'oneOf', 'allOf', 'enum', 'const', 'not', 'if', 'then', 'else']

const readProperties = ({ properties }: Schema): Schema => (isRecord(properties) ? properties : {})
const readRequired = ({ required }: Schema): unknown[] => (Array.isArray(required) ? required : [])

/** A schema that allows what any of these allows. */
function unite(schemas: Schema[]): Schema {
  const distinct = schemas.filter(
    (one, index) => schemas.findIndex((other) => isDeepStrictEqual(one, other)) === index,
  )
  const [first = {}] = distinct
  if (distinct.length === 1) return first
  const values = distinct.flatMap((one): unknown[] => (Array.isArray(one.enum) ? one.enum : [one.const]))
  return values.every((value) => typeof value === 'string')
    ? { type: 'string', enum: [...new Set(values)] }
    : { anyOf: distinct }
}

function mergeProperties(parts: Schema[], merge: (versions: Schema[]) => Schema): Schema {
  const all = parts.map(readProperties)
  const names = new Set(all.flatMap((properties) => Object.keys(properties)))
  return Object.fromEntries(
    [...names].map((name) => [name, merge(all.map((one) => one[name]).filter(isRecord))]),
  )
}

/** Such as `{action: "move", from, to?}`. */
function describeBranch(branch: Schema): string {
  const [properties, required] = [readProperties(branch), readRequired(branch)]
  const fields = [...new Set([...required.map(String), ...Object.keys(properties)])].map((name) => {
    const property = properties[name]
    const fixed = isRecord(property) && 'const' in property ? `: ${JSON.stringify(property.const)}` : ''
    return `${name}${required.includes(name) ? '' : '?'}${fixed}`
  })
  return `{${fields.join(', ')}}`
}

/** One object with the fields of all branches. Which fields go together is said in words. */
function mergeUnion(branches: Schema[]): Schema {
  const [first = [], ...others] = branches.map(readRequired)
  return {
    properties: mergeProperties(branches, unite),
    required: first.filter((name) => others.every((required) => required.includes(name))),
    description: branches.length > 1 && `Give one of: ${branches.map(describeBranch).join(' or ')}.`,
  }
}

/** Takes a schema without references, and gives one plain object that allows at least as much. */
export function flattenSchema(schema: Schema): Schema {
  const readBranches = (list: unknown): Schema[] =>
    (Array.isArray(list) ? list : [])
      .filter(isRecord)
      .filter(({ type }) => type !== 'null')
      .map(flattenSchema)
  const unions = [schema.anyOf, schema.oneOf].map(readBranches).filter((branches) => branches.length > 0)
  const parts = [schema, ...readBranches(schema.allOf), ...unions.map(mergeUnion)]
  const required = [...new Set(parts.flatMap(readRequired))]
  const description = parts
    .flatMap((part) => (typeof part.description === 'string' ? part.description : []))
    .join(' ')
  // A branch narrows a field that the top also has, but other branches may not.
  const own = readProperties(schema)
  return {
    ...Object.fromEntries(Object.entries(schema).filter(([key]) => !REFUSED_AT_TOP.includes(key))),
    properties: {
      ...mergeProperties(parts, (versions) =>
        Object.fromEntries(versions.flatMap((one) => Object.entries(one))),
      ),
      ...own,
    },
    ...(required.length > 0 && { required }),
    ...(description && { description }),
  }
}
