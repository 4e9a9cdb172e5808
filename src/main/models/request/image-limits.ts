import {
  type ImagePart,
  listImages,
  MAX_MESSAGE_IMAGES,
  type Part,
  type ReplyWarning,
  textPart,
} from '#contract/messages'
import type { Message, ModelRequest } from '../../agent/model'
import { sum } from '../../agent/tokens'

/** As base64 this stays under 20 MB, the least that a known provider takes in one request. */
const MAX_REQUEST_IMAGE_BYTES = 14 * 1024 * 1024
/** For an image that was logged without its size. */
const USUAL_BYTES = 1024 * 1024
const DROPPED = '[An earlier image was here. It is no longer sent, to keep the request small.]'
const REFUSED = '[An image was here, but the server refused it. Tell the user if it matters.]'

export function imagesIn(messages: readonly Message[]): ImagePart[] {
  return messages.flatMap((message) => (message.role === 'assistant' ? [] : listImages(message.parts)))
}

export function earlierWarnings(messages: readonly Message[], model: string): ReplyWarning[] {
  return messages.flatMap((message) =>
    message.role === 'assistant' && message.reply.model === model ? (message.reply.warnings ?? []) : [],
  )
}

/** The blobs that this model's server refused before, as the log remembers them. */
export function refusedEarlier(messages: readonly Message[], model: string): string[] {
  return earlierWarnings(messages, model).flatMap(({ kind, detail }) =>
    kind === 'image-refused' ? detail.split(',') : [],
  )
}

/** The oldest go in batches, so that most requests still extend the one before. */
function countToDrop(images: readonly ImagePart[]): number {
  const isOver = (from: number, to: number, share: number): boolean =>
    to - from > MAX_MESSAGE_IMAGES * share ||
    sum(images.slice(from, to).map(({ bytes = USUAL_BYTES }) => bytes)) > MAX_REQUEST_IMAGE_BYTES * share
  let dropped = 0
  for (let seen = 1; seen <= images.length; seen++) {
    if (isOver(dropped, seen, 1)) while (dropped < seen - 1 && isOver(dropped, seen, 0.5)) dropped++
  }
  return dropped
}

/** The request with a note in place of each image that was refused or is one too many. */
export function applyImageLimits(request: ModelRequest, refused: readonly string[]): ModelRequest {
  const images = imagesIn(request.messages)
  if (images.length === 0) return request
  let toDrop = countToDrop(images.filter(({ blob }) => !refused.includes(blob)))
  const sent = (part: Part): Part => {
    if (part.type !== 'image') return part
    if (refused.includes(part.blob)) return textPart(REFUSED)
    return toDrop-- > 0 ? textPart(DROPPED) : part
  }
  const messages = request.messages.map((message) =>
    message.role === 'assistant' ? message : { ...message, parts: message.parts.map(sent) },
  )
  return { ...request, messages }
}
