import type { ImagePart, ToolCall } from '#contract/messages'
import { isRecord } from '#contract/json'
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
