// Reads what a server asks of the user, and checks the user's answer.
import { runInNewContext } from 'node:vm'
import { z } from 'zod'
import { CommandError } from '#contract/errors'
import { isRecord } from '#contract/json'
import {
  type Elicitation,
  type ElicitationField,
  type FieldValue,
  findFieldProblem,
  textFormatSchema,
} from '#contract/mcp-elicitation'
import { simplifySchema } from '../../models/protocols/wire-format'
import { isSecretVariable } from '../../system/secrets/secret-variables'

const PATTERN_MS = 100

/** Servers write `null` for what they mean to leave out. */
const optional = <Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> =>
  schema.optional().catch(undefined)
const text = optional(z.string())
const bound = optional(z.number())
const titledOptions = optional(z.array(z.object({ const: z.string(), title: text })))
const optionsSchema = z.object({
  enum: optional(z.array(z.string())),
  enumNames: optional(z.array(z.string())),
  oneOf: titledOptions,
  anyOf: titledOptions,
})
const propertySchema = optionsSchema.extend({
  type: text,
  title: text,
  description: text,
  format: text,
  pattern: text,
  default: optional(z.union([z.string(), z.number(), z.boolean(), z.array(z.string())])),
  items: optional(optionsSchema),
  minimum: bound,
  maximum: bound,
  minLength: bound,
  maxLength: bound,
  minItems: bound,
  maxItems: bound,
})

/** Any other kind of address could start a program on the user's machine. */
export const webAddressSchema = z.url({ protocol: /^https?$/, normalize: true })
export const pageRequestSchema = z.object({
  message: z.string(),
  url: webAddressSchema,
  elicitationId: text,
})
const formRequestSchema = z.object({ message: z.string(), requestedSchema: z.looseObject({}) })

/** Python's servers describe an optional field as its type or `null`. */
function dropNull(property: unknown): unknown {
  if (!isRecord(property)) return property
  const branches: unknown[] = Array.isArray(property.anyOf) ? property.anyOf : []
  const [only, ...others] = branches.filter((branch) => !isRecord(branch) || branch.type !== 'null')
  const merged = isRecord(only) && others.length === 0 ? { ...only, ...property } : property
  return { ...merged, type: [merged.type].flat().find((type) => type !== 'null') }
}

function listOptions(schema: z.infer<typeof optionsSchema>): ElicitationField['options'] {
  const titled = (schema.oneOf ?? schema.anyOf)?.map((one) => ({
    value: one.const,
    title: one.title ?? one.const,
  }))
  return (
    titled ?? schema.enum?.map((value, index) => ({ value, title: schema.enumNames?.[index] ?? value })) ?? []
  )
}

function findType(
  { type }: z.infer<typeof propertySchema>,
  hasOptions: boolean,
): ElicitationField['type'] | null {
  if (hasOptions) return type === 'array' ? 'choices' : 'choice'
  if (type === 'string') return 'text'
  return type === 'number' || type === 'integer' || type === 'boolean' ? type : null
}

/** An optional field that no form can show is left out. */
function readField(name: string, written: unknown, isRequired: boolean): ElicitationField[] {
  const property = propertySchema.safeParse(dropNull(written)).data ?? propertySchema.parse({})
  const options = listOptions(property.items ?? property)
  const type = findType(property, options.length > 0)
  if (!type && isRequired) throw new Error(`The field ${name} is not a text, number, boolean or choice.`)
  if (!type) return []
  const field: ElicitationField = {
    name,
    title: property.title || name,
    description: property.description ?? '',
    type,
    isRequired,
    isSecret: type === 'text' && (property.format === 'password' || isSecretVariable(name, 'any text')),
    least: property.minimum ?? property.minLength ?? property.minItems,
    most: property.maximum ?? property.maxLength ?? property.maxItems,
    format: textFormatSchema.safeParse(property.format).data,
    pattern: property.pattern,
    options,
  }
  return [findFieldProblem(field, property.default) ? field : { ...field, default: property.default }]
}

/** Takes the parameters of `elicitation/create`. The error is for the server. */
export function readElicitation(server: string, params: unknown): Elicitation {
  if (isRecord(params) && params.mode === 'url') {
    const page = pageRequestSchema.safeParse(params).data
    if (!page) throw new Error('The request needs a message and an http or https address.')
    return { server, mode: 'url', ...page }
  }
  const form = formRequestSchema.safeParse(params).data
  if (!form) throw new Error('The request needs a message and a requestedSchema.')
  const { properties, required } = simplifySchema(form.requestedSchema, '')
  const fields = Object.entries(isRecord(properties) ? properties : {}).flatMap(([name, property]) =>
    readField(name, property, [required].flat().includes(name)),
  )
  return { server, mode: 'form', message: form.message, fields, schema: form.requestedSchema }
}

/** A pattern that is broken or too slow is left for the server to check. */
function matchesPattern(value: FieldValue | undefined, pattern: string | undefined): boolean {
  if (typeof value !== 'string' || !pattern) return true
  try {
    const test = 'new RegExp(pattern, "u").test(value)'
    return runInNewContext(test, { pattern, value }, { timeout: PATTERN_MS }) === true
  } catch {
    return true
  }
}

/** What the server gets: the fields that it asked for, with their defaults. Throws if a value does not fit. */
export function completeContent(
  fields: readonly ElicitationField[],
  content: Record<string, FieldValue> = {},
): Record<string, FieldValue> {
  const given = new Map(Object.entries(content))
  const entries = fields.flatMap((field): [string, FieldValue][] => {
    const value = given.get(field.name) ?? field.default
    if (findFieldProblem(field, value)) throw new CommandError('bad-answer', field.title)
    if (!matchesPattern(value, field.pattern))
      throw new CommandError('bad-answer', `${field.title}: ${field.pattern}`)
    return value === undefined ? [] : [[field.name, value]]
  })
  return Object.fromEntries(entries)
}
