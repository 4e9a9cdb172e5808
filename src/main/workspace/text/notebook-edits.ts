import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser'
import { isRecord, parseJson } from '#contract/json'
import { maskNonFinite } from './notebook'

export interface CellContent {
  type: string
  source: string
}

/** Edits replace the text of one cell only, so the others keep every byte. */
function findCells(json: string): { list: Node; cells: Node[] } {
  const root = parseTree(maskNonFinite(json))
  const list = root && findNodeAtLocation(root, ['cells'])
  if (!list) throw new Error('The notebook has no list of cells.')
  return { list, cells: list.children ?? [] }
}

function splice(json: string, start: number, end: number, text: string): string {
  return json.slice(0, start) + text + json.slice(end)
}

function endOf({ offset, length }: Node): number {
  return offset + length
}

/** The line break and indentation for a depth, in the file's own style. Empty if the file is one line. */
function lineStart(json: string, depth: number): string {
  const [, ending = '', unit = ''] = /^\s*\{(\r?\n)([ \t]*)/.exec(json) ?? []
  return ending + unit.repeat(depth)
}

function formatCell(json: string, { type, source }: CellContent, kept: Record<string, unknown>): string {
  const { outputs: _outputs, execution_count: _count, attachments, ...rest } = kept
  const cell = {
    metadata: {},
    ...rest,
    // Outputs belong to the code that was there before.
    ...(type === 'code' ? { execution_count: null, outputs: [] } : { attachments }),
    cell_type: type,
    source: typeof kept.source === 'string' ? source : (source.match(/[^\n]*\n|[^\n]+/g) ?? []),
  }
  // Jupyter sorts the keys. Other programs have an order of their own, which is kept.
  const keys = [...new Set([...Object.keys(kept), ...Object.keys(cell).sort()])]
  const fields = new Map(Object.entries(cell))
  const ordered = Object.fromEntries(keys.map((key) => [key, fields.get(key)]))
  const unit = lineStart(json, 1).replace(/^\r?\n/, '')
  return JSON.stringify(ordered, null, unit).replaceAll('\n', lineStart(json, 2))
}

export function replaceCell(json: string, index: number, content: CellContent): string {
  const node = findCells(json).cells[index]
  const cell = node && parseJson(maskNonFinite(json.slice(node.offset, endOf(node))))
  if (!node || !isRecord(cell)) throw new Error(`The notebook has no cell ${index}.`)
  return splice(json, node.offset, endOf(node), formatCell(json, content, cell))
}

/** The new cell gets the position `index`. */
export function insertCell(
  json: string,
  index: number,
  content: CellContent,
  id: string | undefined,
): string {
  const { list, cells } = findCells(json)
  const start = lineStart(json, 2)
  const cell = start + formatCell(json, content, { cell_type: content.type, execution_count: null, id })
  const previous = cells[index - 1]
  if (previous) return splice(json, endOf(previous), endOf(previous), `,${cell}`)
  if (cells.length > 0) return splice(json, list.offset + 1, list.offset + 1, `${cell},`)
  return splice(json, list.offset, endOf(list), `[${cell}${lineStart(json, 1)}]`)
}

export function deleteCell(json: string, index: number): string {
  const { list, cells } = findCells(json)
  const [previous, cell, next] = [cells[index - 1], cells[index], cells[index + 1]]
  if (!cell) throw new Error(`The notebook has no cell ${index}.`)
  if (next) return splice(json, cell.offset, next.offset, '')
  return previous
    ? splice(json, endOf(previous), endOf(cell), '')
    : splice(json, list.offset, endOf(list), '[]')
}
