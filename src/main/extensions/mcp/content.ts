import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { isRecord, parseJson } from '#contract/json'
import { type Part, textPart } from '#contract/messages'
import { storeImage } from '../../system/images/images'
import { logged } from '../../system/log'
import type { BlobStore } from '../../system/storage/blobs'

const MAX_IMAGES = 10

/** Servers write `null` for what they mean to leave out. */
const optionalText = z.string().optional().catch(undefined)
const resourceSchema = z.object({
  uri: optionalText,
  text: optionalText,
  mimeType: optionalText,
  blob: optionalText,
})
const blockSchema = resourceSchema.extend({
  name: optionalText,
  data: optionalText,
  resource: resourceSchema.optional().catch(undefined),
})

/** The content of a result, a resource or a prompt, as text and images. */
export async function convertContent(blocks: readonly unknown[], blobs: BlobStore): Promise<Part[]> {
  const texts: string[] = []
  const images: Part[] = []
  for (const written of blocks) {
    const block = blockSchema.safeParse(typeof written === 'string' ? { text: written } : written).data ?? {}
    const { text, uri, mimeType = '', blob = block.data } = block.resource ?? block
    const image =
      blob && mimeType.startsWith('image/') && images.length < MAX_IMAGES
        ? await storeImage(Buffer.from(blob, 'base64'), blobs, '').catch(
            logged('store an image from an MCP server'),
          )
        : null
    if (image) images.push(image)
    else if (blob) texts.push(text ?? `[${mimeType || 'Binary'} content that cannot be shown] ${uri ?? ''}`)
    else texts.push(text ?? (uri ? `${block.name ?? 'Resource'}: ${uri}` : JSON.stringify(written)))
  }
  // As one text, so that the cap on a result's size holds for all of it.
  return [textPart(texts.join('\n')), ...images]
}

/** Servers often repeat their data as text: whole, item by item, or without a wrapper such as `{"result": …}`. */
function repeatsData(blocks: readonly unknown[], data: unknown): boolean {
  const texts = blocks.flatMap((block) =>
    isRecord(block) && typeof block.text === 'string' ? block.text : [],
  )
  const parsed = texts.map((text) => parseJson(text) ?? text)
  const members = isRecord(data) ? Object.values(data) : []
  const forms = members.length === 1 ? [data, ...members] : [data]
  const shown = [
    ...texts,
    ...parsed,
    ...(texts.length > 0 ? [parsed] : []),
    ...(blocks.length > 0 ? [blocks] : []),
  ]
  return forms.some((form) => shown.some((one) => isDeepStrictEqual(one, form)))
}

/** A tool's result with its structured data, unless the text already holds that. */
export function convertResult(
  { content, structuredContent: data }: Record<string, unknown>,
  blobs: BlobStore,
): Promise<Part[]> {
  const blocks: unknown[] = [content ?? []].flat()
  const isNew = data !== undefined && data !== null && !repeatsData(blocks, data)
  return convertContent(isNew ? [...blocks, JSON.stringify(data)] : blocks, blobs)
}
