// Marks what the find bar has found, without touching the rows.
import { compileQuery, type Finding } from '#contract/finding'

const MARGIN_PIXELS = 56
const BLOCKS = 'p, li, td, th, pre, h1, h2, h3, h4, h5, h6, div'
/** A plan that waits for its answer is shown under the conversation. */
const PENDING_PLAN = 'div.plan-text'

export interface Match extends Pick<Finding, 'callId' | 'part'> {
  /** The row, or `null` for the plan that waits for its answer. */
  id: string | null
  /** The match's index within its passage. */
  position: number
}

/** A match may run over several nodes, as in bold text and highlighted code. */
function findRanges(element: Element, query: string): Range[] {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT)
  const nodes: { node: Node; start: number }[] = []
  let text = ''
  let block: Element | null | undefined
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const previous = block
    block = node.parentElement?.closest(BLOCKS)
    if (previous && block !== previous) text += '\n'
    nodes.push({ node, start: text.length })
    text += node.textContent
  }
  let at = 0
  function locate(index: number): [Node, number] {
    while ((nodes[at + 1]?.start ?? Infinity) <= index) at++
    const { node = element, start = 0 } = nodes[at] ?? {}
    return [node, Math.min(index - start, node.textContent?.length ?? 0)]
  }
  return Array.from(text.matchAll(compileQuery(query)), ({ index, 0: { length } }) => {
    const range = new Range()
    range.setStart(...locate(index))
    range.setEnd(...locate(index + length))
    return range
  })
}

function findPassage(view: Element, { id, callId, part }: Match): Element | null {
  if (id === null) return document.querySelector(PENDING_PLAN)
  const row = view.querySelector(`[data-row="${CSS.escape(id)}"]`)
  const owner = (callId && row?.querySelector(`[data-call="${CSS.escape(callId)}"]`)) || row
  const inside = part === 'body' ? '.fold-body' : callId ? '.call-subject' : ':scope > .markdown'
  return owner?.querySelector(inside) ?? owner
}

/** Marks the matches in the rows that are mounted. Gives the current one, or its passage until it is drawn. */
export function highlight(view: Element, query: string, current: Match): Range | Element | null {
  const shown = [...view.querySelectorAll('[data-row]'), ...document.querySelectorAll(PENDING_PLAN)]
  const all = new Highlight()
  for (const range of shown.flatMap((element) => findRanges(element, query))) all.add(range)
  const passage = findPassage(view, current)
  const ranges = passage ? findRanges(passage, query) : []
  const range = ranges[current.position] ?? ranges.at(-1)
  CSS.highlights.set('found', all).set('found-current', range ? new Highlight(range) : new Highlight())
  return range ?? passage
}

export function clearHighlights(): void {
  CSS.highlights.delete('found')
  CSS.highlights.delete('found-current')
}

/** Scrolls each box around the match, such as a command's output and then the conversation. */
export function reveal(match: Range | Element): void {
  const start = match instanceof Range ? match.startContainer : match
  for (let box = start.parentElement; box; box = box.parentElement) {
    if (!/auto|scroll/.test(getComputedStyle(box).overflowY)) continue
    const { top, bottom, left, right, height, width } = box.getBoundingClientRect()
    const place = match.getBoundingClientRect()
    const margin = Math.min(MARGIN_PIXELS, height / 4)
    if (place.top < top + margin || place.top > bottom - margin) box.scrollTop += place.top - top - height / 2
    if (place.left < left || place.left > right - margin) box.scrollLeft += place.left - left - width / 2
  }
}
