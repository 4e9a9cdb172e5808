import { z } from 'zod'
import { cut } from './action-support'
import { findOwnerNode, type Frame, isInReach, listFrames, refPrefix } from './frames'
import type { BrowserPage } from './page'

const MAX_CHARACTERS = { text: 4000, state: 200 }
const WRAPPERS = new Set([
  'none',
  'generic',
  'InlineTextBox',
  'LineBreak',
  'RootWebArea',
  'ListMarker',
  'LabelText',
  'MenuListPopup',
])
const STATES = new Set([
  'checked',
  'pressed',
  'selected',
  'expanded',
  'disabled',
  'required',
  'invalid',
  'url',
])

const valueSchema = z
  .object({ value: z.unknown().optional() })
  .transform(({ value }) => (['string', 'number', 'boolean'].includes(typeof value) ? String(value) : ''))
const nodeSchema = z.object({
  nodeId: z.string(),
  ignored: z.boolean(),
  role: valueSchema.default(''),
  name: valueSchema.default(''),
  value: valueSchema.default(''),
  properties: z.array(z.object({ name: z.string(), value: valueSchema })).default([]),
  childIds: z.array(z.string()).default([]),
  backendDOMNodeId: z.number().optional(),
})
type TreeNode = z.infer<typeof nodeSchema>

function quoted(text: string): string {
  return JSON.stringify(cut(text.trim(), MAX_CHARACTERS.text))
}

function formatNode({ role, name, value, properties, backendDOMNodeId }: TreeNode, prefix: string): string {
  if (role === 'StaticText') return quoted(name)
  const states = properties
    .filter((property) => STATES.has(property.name) && !['', 'false'].includes(property.value))
    .map((property) =>
      property.value === 'true'
        ? property.name
        : `${property.name}=${cut(property.value, MAX_CHARACTERS.state)}`,
    )
  return [
    role,
    name && quoted(name),
    value && `value=${quoted(value)}`,
    ...states,
    backendDOMNodeId && `[${prefix}e${backendDOMNodeId}]`,
  ]
    .filter(Boolean)
    .join(' ')
}

async function formatFrame(page: BrowserPage, frame: Frame, frames: Frame[]): Promise<string[]> {
  if (!isInReach(page, frame))
    return [`(This frame is from ${URL.parse(frame.url)?.origin}. To read it, use allow with that url.)`]
  if (frame.parent && frame.url.startsWith('chrome-error:')) return ['(This frame did not load.)']
  const { nodes } = z
    .object({ nodes: z.array(nodeSchema) })
    .parse(await page.send('Accessibility.getFullAXTree', { frameId: frame.id }, frame.session))
  const inFrames = new Map<number | undefined, string[]>()
  // A frame that goes away meanwhile is left out.
  await Promise.allSettled(
    frames
      .filter(({ parent }) => parent?.id === frame.id)
      .map(async (child) =>
        inFrames.set(await findOwnerNode(page, child), await formatFrame(page, child, frames)),
      ),
  )
  const prefix = refPrefix(page, frame)
  const byId = new Map(nodes.map((node) => [node.nodeId, node]))
  const formatSubtree = (node: TreeNode | undefined, depth: number, said: string): string[] => {
    if (!node) return []
    const isRepeat = node.role === 'StaticText' && said.includes(node.name.trim())
    const isShown = !node.ignored && !WRAPPERS.has(node.role) && !isRepeat
    const framed = node.ignored ? undefined : inFrames.get(node.backendDOMNodeId)
    const inner =
      framed?.map((line) => ' '.repeat(depth + 1) + line) ??
      node.childIds.flatMap((id) =>
        formatSubtree(byId.get(id), depth + Number(isShown), isShown ? node.name + node.value : said),
      )
    return isShown ? [' '.repeat(depth) + formatNode(node, prefix), ...inner] : inner
  }
  return formatSubtree(nodes[0], 0, '')
}

/** The page and its frames as a screen reader would read them, with one line for each element. */
export async function accessibilityTree(page: BrowserPage): Promise<string> {
  const frames = await listFrames(page)
  return (await formatFrame(page, frames[0], frames)).join('\n') || 'The page is empty.'
}
