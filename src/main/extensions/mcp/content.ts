import { z } from 'zod'
import { type Part, textPart } from '#contract/messages'
import { storeImage } from '../../system/images/images'
import { logged } from '../../system/log'
import type { BlobStore } from '../../system/storage/blobs'

const MAX_IMAGES = 10

const resourceSchema = z.object({
  uri: z.string().optional(),
  text: z.string().optional(),
  mimeType: z.string().optional(),
  blob: z.string().optional(),
})
const blockSchema = resourceSchema.extend({
  type: z.string().optional(),
  name: z.string().optional(),
  data: z.string().optional(),
  resource: resourceSchema.optional(),
})

/** The content of a result, a resource or a prompt, as text and images. */
export async function convertContent(blocks: readonly unknown[], blobs: BlobStore): Promise<Part[]> {
  const texts: string[] = []
  const images: Part[] = []
  for (const block of blocks.flatMap((one) => blockSchema.safeParse(one).data ?? [])) {
    const { text, uri, mimeType = '', blob = block.data } = block.resource ?? block
    const image =
      blob && mimeType.startsWith('image/') && images.length < MAX_IMAGES
        ? await storeImage(Buffer.from(blob, 'base64'), blobs, '').catch(
            logged('store an image from an MCP server'),
          )
        : null
    if (image) images.push(image)
    else if (blob) texts.push(text ?? `[${mimeType || 'Binary'} content that cannot be shown] ${uri ?? ''}`)
    else texts.push(text ?? `${block.name ?? 'Resource'}: ${uri}`)
  }
  // As one text, so that the cap on a result's size holds for all of it.
  return [textPart(texts.join('\n')), ...images]
}
