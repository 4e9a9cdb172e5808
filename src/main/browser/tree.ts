import { z } from 'zod'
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

function cut(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit)}… (${text.length - limit} more characters)` : text
}

function quoted(text: string): string {
  return JSON.stringify(cut(text.trim(), MAX_CHARACTERS.text))
}

function formatNode({ role, name, value, properties, backendDOMNodeId }: TreeNode): string {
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
    backendDOMNodeId && `[e${backendDOMNodeId}]`,
  ]
    .filter(Boolean)
    .join(' ')
}

/** The page as a screen reader would read it, with one line for each element. */
export async function accessibilityTree(page: BrowserPage): Promise<string> {
  const { nodes } = z
    .object({ nodes: z.array(nodeSchema) })
    .parse(await page.send('Accessibility.getFullAXTree'))
  const byId = new Map(nodes.map((node) => [node.nodeId, node]))
  const formatSubtree = (node: TreeNode | undefined, depth: number, said: string): string[] => {
    if (!node) return []
    const isRepeat = node.role === 'StaticText' && said.includes(node.name.trim())
    const isShown = !node.ignored && !WRAPPERS.has(node.role) && !isRepeat
    const inner = node.childIds.flatMap((id) =>
      formatSubtree(byId.get(id), depth + Number(isShown), isShown ? node.name + node.value : said),
    )
    return isShown ? [' '.repeat(depth) + formatNode(node), ...inner] : inner
  }
  return formatSubtree(nodes[0], 0, '').join('\n') || 'The page is empty.'
}
