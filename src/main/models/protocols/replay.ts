import type { ImagePart, ToolCall } from '#contract/messages'
import type { Recipient } from './protocol'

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

  of(callId: string): string {
    return this.#byCall.get(callId) ?? callId
  }
}

/** A model can invent a name that no server would take back. */
export function safeName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 64)
}

/** The image as a data URL, or the note that goes in its place. */
export async function imageFor(
  { blob, mediaType }: ImagePart,
  { blobs, quirks }: Recipient,
): Promise<{ url: string } | { note: string }> {
  if (quirks.noImages) return { note: IMAGE_UNSEEN }
  const bytes = await blobs.get(blob)
  return bytes ? { url: `data:${mediaType};base64,${bytes.toString('base64')}` } : { note: IMAGE_MISSING }
}
