import path from 'node:path'
import type { Entry } from '#contract/entries'
import { type ImagePart, listImages, MAX_IMAGE_BYTES, textPart } from '#contract/messages'
import type { BrowserPage } from '../browser/page'
import { listFiles } from '../checks/fingerprint'
import type { Effect } from '../permissions/effects'
import { readImageHeader, storeImage } from '../system/images/images'
import { type ToolContext, type ToolOutput, withRemarks } from './pipeline/tool'

interface CompareInput {
  design?: string
  target?: string
  scale?: number
}

interface Design {
  /** A real path, or one of the user's images. */
  source: string | ImagePart
  /** For the user. An image without a name has its number. */
  name: string | number
  /** For the model. */
  description: string
}

async function findDesign(
  given: string,
  entries: readonly Entry[],
  { workspace }: ToolContext,
): Promise<Design> {
  if (!/^\d*$/.test(given))
    return { source: await workspace.files.resolve(given), name: path.basename(given), description: given }
  const images = entries.flatMap((entry) =>
    entry.type === 'user' || entry.type === 'context' ? listImages(entry.parts) : [],
  )
  // The picture of a picked element shows the page itself.
  const number = given ? Number(given) : images.findLastIndex(({ isPicked }) => !isPicked) + 1
  const source = images[number - 1]
  if (!source) {
    const cause = given
      ? `There is no image ${given}: the user has given ${images.length}.`
      : 'The user has given no design. The picture of a picked element is not one.'
    throw new Error(`${cause} Give an image file as design, or ask for one.`)
  }
  const description = `the user's image ${number} of ${images.length}${source.name ? `, ${source.name}` : ''}`
  return { source, name: source.name ?? number, description }
}

async function compareWithDesign(
  page: BrowserPage,
  { source, name, description }: Design,
  { target, scale }: CompareInput,
  entries: readonly Entry[],
  { workspace: { root, files, blobs }, signal }: ToolContext,
): Promise<ToolOutput> {
  const bytes = await (typeof source === 'string'
    ? files.read(source, MAX_IMAGE_BYTES + 1)
    : blobs.get((source.original ?? source).blob))
  const header = bytes && (await readImageHeader(bytes))
  if (!header)
    throw new Error('The design is gone, or is not a PNG, JPEG, WebP or GIF image. Ask the user for it.')

  const { compare, describeRegions } = await import('../browser/compare')
  const { withCurrentPage } = await import('../browser/compare-reload')
  const listing = await listFiles(root, signal)
  const { value: attempt, remark } = await withCurrentPage(
    page,
    { root, files: listing?.files, entries },
    signal,
    () => compare(page, { ...header, bytes }, { target, scale, signal }),
  )
  const { percent, regionCount, viewport, area, padded } = attempt
  const [design, result, difference] = await Promise.all([
    padded || typeof source === 'string'
      ? storeImage(Buffer.from(padded?.design ?? bytes), blobs, 'The design')
      : source,
    storeImage(Buffer.from(padded?.result ?? attempt.result), blobs, 'The screenshot'),
    storeImage(Buffer.from(attempt.difference), blobs, 'The difference'),
  ])
  const size = `${Math.round(area.width)}×${Math.round(area.height)} CSS pixels and ${viewport.scale}x`
  const designSize = `${header.width / viewport.scale}×${header.height / viewport.scale}`
  const lines = [
    `${regionCount > 0 ? Math.max(0.01, percent).toFixed(2) : '0.00'}% of the pixels differ, at ${size}. The design is ${description}.`,
    ...(padded
      ? [`The design is ${designSize}, so the sizes differ. What either lacks is filled with #ff00ff.`]
      : []),
    regionCount === 0
      ? 'The page matches the design. Differences in how text is drawn do not count.'
      : `The page does not match. Regions that differ: ${regionCount}. Even a small one is real, such as a wrong digit. The largest, each with the elements there:`,
    ...(await describeRegions(page, attempt)),
    'The first image is the page. The second has the differences in red.',
  ]
  const facts = {
    percent,
    regionCount,
    designName: name,
    files: listing?.fingerprint,
    url: page.state.url,
    viewport,
  }
  return withRemarks(
    {
      content: [textPart(lines.join('\n')), result, difference],
      details: { kind: 'comparison', ...facts, design, result, difference },
    },
    remark ? [remark] : [],
  )
}

/** The `compare` action of the `Browser` tool. `run` reloads the page and waits for it. */
export async function prepareComparison(
  input: CompareInput,
  entries: readonly Entry[],
  context: ToolContext,
): Promise<{ effects: Effect[]; run(page: BrowserPage): Promise<ToolOutput> }> {
  const design = await findDesign(input.design?.trim() ?? '', entries, context)
  return {
    effects: typeof design.source === 'string' ? [{ kind: 'read', path: design.source }] : [],
    run: (page) => compareWithDesign(page, design, input, entries, context),
  }
}
