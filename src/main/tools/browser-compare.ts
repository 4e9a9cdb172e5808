import type { Entry } from '#contract/entries'
import { type ImagePart, listImages, MAX_IMAGE_BYTES, textPart } from '#contract/messages'
import { waitForArrival } from '../browser/action-support'
import type { BrowserPage } from '../browser/page'
import type { Effect } from '../permissions/effects'
import { readImageHeader, storeImage } from '../system/images/images'
import type { ToolContext, ToolOutput } from './pipeline/tool'

interface CompareInput {
  design?: string
  target?: string
  scale?: number
}

async function findDesign(
  design: string,
  path: readonly Entry[],
  { workspace }: ToolContext,
): Promise<string | ImagePart> {
  if (!/^\d*$/.test(design)) return workspace.files.resolve(design)
  const images = path.flatMap((entry) =>
    entry.type === 'user' || entry.type === 'context' ? listImages(entry.parts) : [],
  )
  const image = images.at(design ? Number(design) - 1 : -1)
  if (!image)
    throw new Error(
      `The user has given ${images.length} images. Give an image file as design, or ask for one.`,
    )
  return image
}

/** `design` is a real path, or one of the user's images. */
async function compareWithDesign(
  page: BrowserPage,
  design: string | ImagePart,
  { target, scale }: CompareInput,
  { workspace, signal }: ToolContext,
): Promise<ToolOutput> {
  const { files, blobs } = workspace
  const bytes = await (typeof design === 'string'
    ? files.read(design, MAX_IMAGE_BYTES + 1)
    : blobs.get((design.original ?? design).blob))
  const header = bytes && (await readImageHeader(bytes))
  if (!header)
    throw new Error('The design is gone, or is not a PNG, JPEG, WebP or GIF image. Ask the user for it.')

  const { compare, describeRegions } = await import('../browser/compare')
  const attempt = await compare(page, { ...header, bytes }, { target, scale, signal })
  const { percent, viewport, area, padded } = attempt
  const shown =
    padded || typeof design === 'string'
      ? await storeImage(Buffer.from(padded?.design ?? bytes), blobs, 'The design')
      : design
  const [result, difference] = await Promise.all([
    storeImage(Buffer.from(padded?.result ?? attempt.result), blobs, 'The screenshot'),
    storeImage(Buffer.from(attempt.difference), blobs, 'The difference'),
  ])
  const regions = await describeRegions(page, attempt)
  const designSize = `${header.width / viewport.scale}×${header.height / viewport.scale}`
  const lines = [
    `${percent.toFixed(2)}% of the pixels differ, at ${Math.round(area.width)}×${Math.round(area.height)} CSS pixels and ${viewport.scale}x.`,
    ...(padded
      ? [`The design is ${designSize}, so the sizes differ. What either lacks is filled with #ff00ff.`]
      : []),
    ...(regions.length > 0 ? ['The largest regions, each with the elements there:', ...regions] : []),
    'The first image is the page. The second has the differences in red.',
  ]
  const { url } = page.state
  return {
    content: [textPart(lines.join('\n')), result, difference],
    details: { kind: 'comparison', percent, url, viewport, design: shown, result, difference },
  }
}

/** The `compare` action of the `Browser` tool. `run` reloads the page and waits for it. */
export async function prepareComparison(
  input: CompareInput,
  path: readonly Entry[],
  context: ToolContext,
): Promise<{ effects: Effect[]; run(page: BrowserPage): Promise<ToolOutput> }> {
  const design = await findDesign(input.design ?? '', path, context)
  return {
    effects: typeof design === 'string' ? [{ kind: 'read', path: design }] : [],
    async run(page) {
      const last = path.findLast(({ type }) => type === 'changes' || type === 'restore-end')
      if (last && last.at >= page.loadedAt) page.go('reload')
      await waitForArrival(page, context.signal)
      return compareWithDesign(page, design, input, context)
    },
  }
}
