import { type ImagePart, MAX_IMAGE_BYTES, textPart } from '#contract/messages'
import { admitImage } from '../../system/images/admit'
import { headerOf } from '../../system/images/header'
import { compare, describeRegions } from '../../browser/compare'
import type { BrowserPage } from '../../browser/page'
import type { ToolContext, ToolOutput } from '../pipeline/tool'
import type { BrowserInput } from './input'

/** `design` is a real path, or one of the user's images. */
export async function comparing(
  page: BrowserPage,
  design: string | ImagePart,
  { target, scale }: BrowserInput,
  { workspace, signal }: ToolContext,
): Promise<ToolOutput> {
  const { files, blobs } = workspace
  const bytes = await (typeof design === 'string'
    ? files.read(design, MAX_IMAGE_BYTES + 1)
    : blobs.get((design.original ?? design).blob))
  const header = bytes && (await headerOf(bytes))
  if (!header)
    throw new Error('The design is gone, or is not a PNG, JPEG, WebP or GIF image. Ask the user for it.')

  const attempt = await compare(page, { ...header, bytes }, { target, scale, signal })
  const { percent, viewport, area, padded } = attempt
  const shown =
    padded || typeof design === 'string'
      ? await admitImage(Buffer.from(padded?.design ?? bytes), blobs, 'The design')
      : design
  const [result, difference] = await Promise.all([
    admitImage(Buffer.from(padded?.result ?? attempt.result), blobs, 'The screenshot'),
    admitImage(Buffer.from(attempt.difference), blobs, 'The difference'),
  ])
  const regions = await describeRegions(page, attempt)
  const lines = [
    `${percent.toFixed(2)}% of the pixels differ, at ${Math.round(area.width)}×${Math.round(area.height)} CSS pixels and ${viewport.scale}x.`,
    ...(padded
      ? [
          `The design is ${header.width / viewport.scale}×${header.height / viewport.scale}, so the sizes differ. What either lacks is filled with #ff00ff.`,
        ]
      : []),
    ...(regions.length > 0 ? ['The largest regions, each with the elements there:', ...regions] : []),
    'The first image is the page. The second has the differences in red.',
  ]
  return {
    content: [textPart(lines.join('\n')), result, difference],
    details: {
      kind: 'comparison',
      percent,
      url: page.state.url,
      viewport,
      design: shown,
      result,
      difference,
    },
  }
}
