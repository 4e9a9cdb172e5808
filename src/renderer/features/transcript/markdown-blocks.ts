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
