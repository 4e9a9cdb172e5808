import { stripVTControlCharacters } from 'node:util'
import { z } from 'zod'
import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser'
import { isRecord, parseJson } from '#contract/json'
import { cutAt } from '../files/line-window'

/** Jupyter stores text as one string, or as a list of lines. */
const text = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(''))])
const optionalText = text.optional().catch(undefined)

const output = z.object({
  text: optionalText,
  data: z.record(z.string(), optionalText).optional().catch(undefined),
  ename: optionalText,
  evalue: optionalText,
  traceback: z.array(z.string()).optional().catch(undefined),
})
type CellOutput = z.infer<typeof output>

const notebook = z.object({
  nbformat: z.number().catch(4),
  nbformat_minor: z.number().catch(0),
  cells: z.array(
    z.object({
      id: z.string().min(1).optional().catch(undefined),
      cell_type: z.string(),
      source: text.nullish(),
      outputs: z.array(output.catch({})).catch([]),
    }),
  ),
})

export interface Cell {
  /** Its own id, or `cell-N` by position from 0, as in Claude Code, if it has none or shares it. */
  id: string
  type: string
  source: string
  outputs: CellOutput[]
}

interface Notebook {
  cells: Cell[]
  /** From format 4.5 on, every cell has an id. Before that, none may. */
  hasCellIds: boolean
}

export function isNotebookPath(path: string): boolean {
  return /\.ipynb$/i.test(path)
}

/** Python writes NaN and Infinity, which JSON lacks, into the data of plots. Positions in the text stay valid. */
function maskNonFinite(json: string): string {
  return json.replace(/(?:NaN|Infinity)(?=,?\r?\n)/g, (word) => '0'.padEnd(word.length))
}

/** `null` unless `json` is a Jupyter notebook of format 4. */
export function parseNotebook(json: string): Notebook | null {
  const { data } = notebook.safeParse(parseJson(maskNonFinite(json)))
  if (!data) return null
  const uses = new Map<string | undefined, number>()
  for (const { id } of data.cells) uses.set(id, (uses.get(id) ?? 0) + 1)
  return {
    hasCellIds: data.nbformat > 4 || data.nbformat_minor >= 5,
    cells: data.cells.map(({ id, cell_type, source, outputs }, index) => ({
      id: id && uses.get(id) === 1 ? id : `cell-${index}`,
      type: cell_type,
      source: source ?? '',
      outputs,
    })),
  }
}

/** Of a long output, this much of the start and of the end is shown. */
const OUTPUT_EDGE = 750
const EMBEDDED_DATA = /(data:[\w/+.-]{1,80};base64,)[\w+/=]{200,}/g

function describeOutput({ text, data = {}, ename, evalue, traceback = [] }: CellOutput): string {
  if (ename !== undefined) return [`${ename}: ${evalue ?? ''}`, ...traceback].join('\n')
  const plain = text ?? data['text/markdown'] ?? data['text/plain']
  const hidden = Object.keys(data).filter((type) => plain === undefined || type.startsWith('image/'))
  return [plain ?? [], hidden.map((type) => `[${type}, not shown]`)].flat().join('\n')
}

function shorten(output: string): string {
  const omitted = output.length - 2 * OUTPUT_EDGE
  if (omitted <= 0) return output
  return `${cutAt(output, OUTPUT_EDGE)}\n[${omitted} characters left out]\n${output.slice(-OUTPUT_EDGE)}`
}

/** The cells as text for the model, with their ids and short outputs, and without images. */
export function renderNotebook({ cells }: Notebook): string {
  const shown = cells.map(({ id, type, source, outputs }) => {
    const printed = outputs
      .map((output) => stripVTControlCharacters(describeOutput(output)).trimEnd())
      .join('\n')
    const output = printed ? `\n<output>\n${shorten(printed)}\n</output>` : ''
    return `<cell id="${id}" type="${type}">\n${source.replace(EMBEDDED_DATA, '$1…')}${output}\n</cell>`
  })
  return shown.join('\n')
}

interface CellContent {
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

function nodeEnd({ offset, length }: Node): number {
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
  const cell = node && parseJson(maskNonFinite(json.slice(node.offset, nodeEnd(node))))
  if (!node || !isRecord(cell)) throw new Error(`The notebook has no cell ${index}.`)
  return splice(json, node.offset, nodeEnd(node), formatCell(json, content, cell))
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
  if (previous) return splice(json, nodeEnd(previous), nodeEnd(previous), `,${cell}`)
  if (cells.length > 0) return splice(json, list.offset + 1, list.offset + 1, `${cell},`)
  return splice(json, list.offset, nodeEnd(list), `[${cell}${lineStart(json, 1)}]`)
}

export function deleteCell(json: string, index: number): string {
  const { list, cells } = findCells(json)
  const [previous, cell, next] = [cells[index - 1], cells[index], cells[index + 1]]
  if (!cell) throw new Error(`The notebook has no cell ${index}.`)
  if (next) return splice(json, cell.offset, next.offset, '')
  return previous
    ? splice(json, nodeEnd(previous), nodeEnd(cell), '')
    : splice(json, list.offset, nodeEnd(list), '[]')
}
