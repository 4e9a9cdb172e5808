import { z } from 'zod'
import { CommandError } from './errors'

/** The SHA-256 of some content, which is also its name in the blob store. */
export const hashSchema = z.string().regex(/^[0-9a-f]{64}$/)

export const MAX_MESSAGE_CHARACTERS = 1_000_000
export const MAX_IMAGE_BYTES = 40 * 1024 * 1024
export const MAX_IMAGE_PIXELS = 50_000_000
export const MAX_MESSAGE_IMAGES = 20

const textPartSchema = z.object({ type: z.literal('text'), text: z.string() })

export const imagePartSchema = z.object({
  type: z.literal('image'),
  blob: hashSchema,
  mediaType: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
  width: z.number().int().positive().optional(),
  height: z.number().int().positive().optional(),
  bytes: z.number().optional(),
  /** The file that the user gave. */
  name: z.string().optional(),
  /** It shows an element that the user picked in the preview. */
  isPicked: z.boolean().optional(),
  /** The picture as it came, where it had to be shrunk or turned for the model. */
  original: z.object({ blob: hashSchema, width: z.number(), height: z.number() }).optional(),
})
export type ImagePart = z.infer<typeof imagePartSchema>

export const messageSchema = z.object({
  text: z.string(),
  images: z.array(imagePartSchema).max(MAX_MESSAGE_IMAGES).optional(),
})

export const partSchema = z.discriminatedUnion('type', [textPartSchema, imagePartSchema])
export type Part = z.infer<typeof partSchema>

const toolCallSchema = z.object({
  /** Our own id: unique, short, and the key of the call everywhere but on the wire. */
  id: z.string(),
  /** The provider's id, when it gave one. */
  wireId: z.string().optional(),
  name: z.string(),
  /** Always the JSON text of an object, so that any server accepts the call when it is replayed. */
  arguments: z.string(),
  /** The arguments arrived incomplete or were not a JSON object. Such a call is never run. */
  broken: z.boolean().optional(),
  /** Provider data that has to go back with the call unchanged. */
  opaque: z.record(z.string(), z.unknown()).optional(),
})
export type ToolCall = z.infer<typeof toolCallSchema>

export const effortSchema = z.enum(['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'])
export type Effort = z.infer<typeof effortSchema>

export const usageSchema = z.object({
  /** Includes the tokens that were read from the cache or written to it. */
  input: z.number(),
  output: z.number(),
  cached: z.number(),
  written: z.number().optional(),
  estimated: z.boolean().optional(),
  /** In US dollars, where the price was known. */
  cost: z.number().optional(),
})
export type Usage = z.infer<typeof usageSchema>

/** The sum's cost is that of the requests whose price is known. */
export function addUsage(one: Usage, other: Usage): Usage {
  const written = (one.written ?? 0) + (other.written ?? 0)
  return {
    input: one.input + other.input,
    output: one.output + other.output,
    cached: one.cached + other.cached,
    ...(written > 0 && { written }),
    ...((one.estimated || other.estimated) && { estimated: true }),
    ...((one.cost ?? other.cost) !== undefined && { cost: (one.cost ?? 0) + (other.cost ?? 0) }),
  }
}

/** The input in three parts that add up to it, whatever a server has reported. */
export function splitInput(usage: Usage): { uncached: number; cached: number; written: number } {
  const cached = Math.min(usage.cached, usage.input)
  const written = Math.min(usage.written ?? 0, usage.input - cached)
  return { uncached: usage.input - cached - written, cached, written }
}

/** Something that the server did not do as asked. `detail` is the count, level or tool that it is about. */
const replyWarningSchema = z.object({
  kind: z.enum([
    'prompt-cut',
    'effort-refused',
    'images-unseen',
    'image-refused',
    // Only in older logs.
    'no-cache',
    'tool-refused',
    'tool-markup',
  ]),
  detail: z.string(),
})
export type ReplyWarning = z.infer<typeof replyWarningSchema>

export const replySchema = z.object({
  text: z.string(),
  reasoning: z.string(),
  calls: z.array(toolCallSchema),
  /** `length`: the output cap ended it. `interrupted`: the user did, and it holds no calls. */
  finish: z.enum(['complete', 'length', 'filtered', 'interrupted']),
  model: z.string(),
  /** The host that wrote the reply. Reasoning and opaque data are replayed to that host alone. */
  host: z.string(),
  usage: usageSchema.optional(),
  warnings: z.array(replyWarningSchema).optional(),
  opaque: z.record(z.string(), z.unknown()).optional(),
})
export type Reply = z.infer<typeof replySchema>

export function textPart(text: string): Part {
  return { type: 'text', text }
}

/** A message needs words or a picture. */
export function messageParts(text: string, images: readonly ImagePart[] = []): Part[] {
  if (text.length > MAX_MESSAGE_CHARACTERS)
    throw new CommandError('message-too-long', `${MAX_MESSAGE_CHARACTERS}`)
  if (!text.trim() && images.length === 0) throw new CommandError('bad-request', 'the message is empty')
  return [...(text.trim() ? [textPart(text)] : []), ...images]
}

export function listImages(parts: readonly Part[]): ImagePart[] {
  return parts.filter((part) => part.type === 'image')
}

export function joinText(parts: readonly Part[]): string {
  return parts.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n\n')
}
