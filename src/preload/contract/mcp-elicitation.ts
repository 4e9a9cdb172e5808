// What an MCP server can ask of the user during a call, and which answers fit.
import { z } from 'zod'

const valueSchema = z.union([z.string(), z.number(), z.boolean(), z.array(z.string())])
export type FieldValue = z.infer<typeof valueSchema>

export const textFormatSchema = z.enum(['email', 'uri', 'date', 'date-time'])

export interface ElicitationField {
  name: string
  title: string
  description: string
  /** `choice` takes one of the options, and `choices` any number of them. */
  type: 'text' | 'number' | 'integer' | 'boolean' | 'choice' | 'choices'
  isRequired: boolean
  /** It looks like a password or a key, so it is neither shown nor saved as it is typed. */
  isSecret: boolean
  default?: FieldValue
  /** The bounds of a number, of a text's length, or of the count of choices. */
  least?: number
  most?: number
  format?: z.infer<typeof textFormatSchema>
  /** A regular expression. Only the engine checks it, where a slow one can be stopped. */
  pattern?: string
  options: { value: string; title: string }[]
}

export type Elicitation = {
  server: string
  message: string
  /** The server works on several calls and has not said which one asks, so the question may be another's. */
  isShared?: boolean
} & (
  | { mode: 'form'; fields: ElicitationField[]; schema: Record<string, unknown> }
  /** The user is to open a page. `sign-in` is Coppice's own request, and its message is the scopes. */
  | { mode: 'url' | 'sign-in'; url: string; elicitationId?: string }
  /** The page has been opened, and the call goes on when the user has finished there. */
  | { mode: 'waiting'; url: string }
)

export interface ElicitationQuestion {
  kind: 'elicitation'
  id: string
  callId: string
  /** The subagent whose call it is. */
  agent?: string
  request: Elicitation
}

export const elicitationAnswerSchema = z.object({
  kind: z.literal('elicitation'),
  action: z.enum(['accept', 'decline', 'cancel']),
  /** For an accepted form. A field that is left out gets its default. */
  content: z.record(z.string(), valueSchema).optional(),
})
export type ElicitationAnswer = z.infer<typeof elicitationAnswerSchema>

export type FieldProblem =
  | 'required'
  | 'number'
  | 'integer'
  | 'option'
  | z.infer<typeof textFormatSchema>
  | `${'least' | 'most'}-${'value' | 'length' | 'count'}`

function hasFormat(text: string, format: z.infer<typeof textFormatSchema>): boolean {
  if (format === 'uri') return URL.canParse(text) && !/\s/.test(text)
  if (format === 'email') return z.email({ pattern: z.regexes.html5Email }).safeParse(text).success
  return (format === 'date' ? z.iso.date() : z.iso.datetime({ offset: true })).safeParse(text).success
}

/** `null` where the value fits the field. */
export function findFieldProblem(
  field: ElicitationField,
  value: FieldValue | undefined,
): FieldProblem | null {
  const { type, least = -Infinity, most = Infinity, format, options } = field
  const isOffered = (one: unknown): boolean => options.some((option) => option.value === one)
  const checkBounds = (size: number, unit: 'value' | 'length' | 'count'): FieldProblem | null =>
    size < least ? `least-${unit}` : size > most ? `most-${unit}` : null
  if (value === undefined) return field.isRequired ? 'required' : null
  switch (type) {
    case 'boolean':
      return typeof value === 'boolean' ? null : 'option'
    case 'choice':
      return isOffered(value) ? null : 'option'
    case 'choices':
      return Array.isArray(value) && value.every(isOffered) ? checkBounds(value.length, 'count') : 'option'
    case 'number':
    case 'integer':
      if (typeof value !== 'number' || !Number.isFinite(value)) return type
      return type === 'integer' && !Number.isSafeInteger(value) ? type : checkBounds(value, 'value')
    case 'text':
      if (typeof value !== 'string') return 'required'
      return format && !hasFormat(value, format) ? format : checkBounds(Array.from(value).length, 'length')
  }
}
