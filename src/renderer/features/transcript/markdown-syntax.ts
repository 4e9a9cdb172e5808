import type { Nodes, PhrasingContent, Root } from 'mdast'
import type { Options } from 'react-markdown'
import remarkBreaks from 'remark-breaks'
import remarkCjkFriendly from 'remark-cjk-friendly'
import remarkGfm from 'remark-gfm'

const BREAK_TAG = /^<br\s*\/?>$/i
const CJK_PUNCTUATION = /[，。；：！？、（）【】「」“”]/

/** Chinese puts no space after an address, so the rest of the sentence would become part of it. */
function splitLinkAtPunctuation(node: Nodes): PhrasingContent[] | null {
  const [text] = node.type === 'link' ? node.children : []
  if (node.type !== 'link' || text?.type !== 'text' || !node.url.endsWith(text.value)) return null
  const end = text.value.search(CJK_PUNCTUATION)
  if (end === -1) return null
  const rest = text.value.slice(end)
  return [
    {
      ...node,
      url: node.url.slice(0, -rest.length),
      children: [{ type: 'text', value: text.value.slice(0, end) }],
    },
    { type: 'text', value: rest },
  ]
}

function fixNode(node: Nodes): Nodes[] {
  // `<br>` is the only way to break a line in a table cell.
  if (node.type === 'html' && BREAK_TAG.test(node.value)) return [{ type: 'break' }]
  if ('children' in node) Object.assign(node, { children: node.children.flatMap(fixNode) })
  return splitLinkAtPunctuation(node) ?? [node]
}

function fixModelHabits(): (tree: Root) => void {
  return (tree) => void fixNode(tree)
}

/** Markdown as models write it. A single `~` marks a range, as in "3~5", and strikes nothing out. */
export const syntax: Options['remarkPlugins'] = [
  [remarkGfm, { singleTilde: false }],
  remarkCjkFriendly,
  remarkBreaks,
  fixModelHabits,
]

const FENCE = /^\s*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}|~{3,})(.*)$/
/** After a blank line, these may still belong to the list or code above. */
const CONTINUATION = /^(?:\s|[-*+](?:\s|$)|\d+(?:[.)](?:\s|$)|$))/

/** Cuts Markdown where each piece parses alone, so that a growing reply re-parses only its last piece. */
export function splitBlocks(markdown: string): string[] {
  const blocks: string[] = []
  let start = 0
  let position = 0
  let fence = ''
  let afterBlank = false

  for (const line of markdown.split('\n')) {
    const blank = line.trim() === ''
    if (!fence && afterBlank && !blank && !CONTINUATION.test(line)) {
      blocks.push(markdown.slice(start, position))
      start = position
    }
    const [, marks = '', rest = ''] = FENCE.exec(line.trimEnd()) ?? []
    if (!fence && marks && !rest.includes('`')) fence = marks
    else if (fence && !rest && line.trim().startsWith(fence)) fence = ''
    afterBlank = blank
    position += line.length + 1
  }
  return [...blocks, markdown.slice(start)]
}
