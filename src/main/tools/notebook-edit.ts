import { randomBytes } from 'node:crypto'
import { z } from 'zod'
import { type Cell, deleteCell, insertCell, parseNotebook, replaceCell } from '../workspace/text/notebook'
import { openForChange, proposeChange, requireFreshRead } from './shared/file-change'
import { requireExisting } from './shared/file-messages'
import type { Tool } from './pipeline/tool'

const MAX_LISTED_IDS = 50

export const NOTEBOOK_ADVICE =
  'To change a cell, use CallTool with the name NotebookEdit and as input the JSON text of {notebook_path, cell_id, new_source, ' +
  'cell_type?: "code" or "markdown", edit_mode?: "replace", "insert" (after cell_id) or "delete"}.'

const input = z.object({
  notebook_path: z.string().min(1),
  cell_id: z.string().optional().describe('A new cell goes after it, or first if it is left out'),
  new_source: z.string().optional(),
  cell_type: z.enum(['code', 'markdown', 'raw']).optional(),
  edit_mode: z.enum(['replace', 'insert', 'delete']).optional(),
})

function findCell(
  cells: readonly Cell[],
  id: string | undefined,
  name: string,
): { cell: Cell; index: number } {
  const byId = cells.findIndex((cell) => cell.id === id)
  const index = byId >= 0 ? byId : Number(/^(?:cell-)?(\d+)$/.exec(id ?? '')?.[1])
  const cell = cells[index]
  if (cell) return { cell, index }
  const ids = cells.slice(0, MAX_LISTED_IDS).map((other) => other.id)
  const next = ids.length > 0 ? `Use one of: ${ids.join(', ')}.` : 'Insert the first cell without a cell_id.'
  throw new Error(`${id ? `${name} has no cell ${id}` : 'cell_id is missing'}. ${next}`)
}

export const notebookEditTool: Tool<z.infer<typeof input>> = {
  name: 'NotebookEdit',
  description: 'Replaces, inserts or deletes one cell of a Jupyter notebook that you have Read.',
  input,
  unlisted: true,
  editedPaths: ({ notebook_path }) => [notebook_path],
  async prepare({ notebook_path, cell_id, new_source: source, cell_type, edit_mode = 'replace' }, context) {
    const target = await openForChange(notebook_path, context)
    const { name, current, path } = target
    if (!current) await requireExisting(context.workspace, path)
    requireFreshRead(target)
    const json = current?.text ?? ''
    const notebook = parseNotebook(json)
    if (!notebook)
      throw new Error(`${name} is not a valid Jupyter notebook of format 4. Change it as a text file.`)

    const renumbered = notebook.hasCellIds ? '' : ' The cells after it have new numbers.'
    if (edit_mode === 'delete') {
      const { cell, index } = findCell(notebook.cells, cell_id, name)
      const report = `Deleted cell ${cell.id} of ${name}.${renumbered}`
      return proposeChange(target, deleteCell(json, index), report, context)
    }
    if (source === undefined) throw new Error('new_source is missing. Send the whole text of the cell.')
    if (edit_mode === 'insert') {
      const index = cell_id ? findCell(notebook.cells, cell_id, name).index + 1 : 0
      const id = notebook.hasCellIds ? randomBytes(4).toString('hex') : undefined
      const type = cell_type ?? 'code'
      const report = `Inserted ${type} cell ${id ?? `cell-${index}`} in ${name}.${renumbered}`
      return proposeChange(target, insertCell(json, index, { type, source }, id), report, context)
    }
    const { cell, index } = findCell(notebook.cells, cell_id, name)
    const text = replaceCell(json, index, { type: cell_type ?? cell.type, source })
    const cleared = cell.outputs.length > 0 ? ' Its old output was cleared.' : ''
    return proposeChange(target, text, `Replaced cell ${cell.id} of ${name}.${cleared}`, context)
  },
}
