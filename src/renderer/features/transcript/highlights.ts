import { patternOf } from '#contract/finding'

export interface Match {
  id: string
  /** Which of its row's matches it is. */
  position: number
}

/** A match may run over several nodes, as in highlighted code. */
function rangesIn(row: Element, query: string): Range[] {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT)
  const nodes: { node: Node; start: number }[] = []
  let text = ''
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    nodes.push({ node, start: text.length })
    text += node.textContent
  }
  return [...text.matchAll(patternOf(query))].flatMap(({ index, 0: { length } }) => {
    const first = nodes.findLast(({ start }) => start <= index)
    const last = nodes.findLast(({ start }) => start < index + length)
    if (!first || !last) return []
    const range = new Range()
    range.setStart(first.node, index - first.start)
    range.setEnd(last.node, index + length - last.start)
    return [range]
  })
}

/** Marks the matches in the rows that are mounted, without touching them. Gives the current one's place. */
export function highlight(scroller: Element, query: string, current: Match): DOMRect | undefined {
  const all = new Highlight()
  const chosen = new Highlight()
  let place: DOMRect | undefined
  for (const row of scroller.querySelectorAll<HTMLElement>('[data-row]')) {
    const ranges = rangesIn(row, query)
    for (const range of ranges) all.add(range)
    if (row.dataset.row !== current.id) continue
    // Markdown's own characters match in the log and not on screen.
    const range = ranges[current.position] ?? ranges.at(-1)
    if (range) chosen.add(range)
    place = (range ?? row).getBoundingClientRect()
  }
  CSS.highlights.set('found', all).set('found-current', chosen)
  return place
}

export function clearHighlights(): void {
  CSS.highlights.delete('found')
  CSS.highlights.delete('found-current')
}
