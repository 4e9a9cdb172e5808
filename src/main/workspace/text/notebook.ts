import { z } from 'zod'
import { parseJson } from '#contract/json'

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
export type CellOutput = z.infer<typeof output>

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

export interface Notebook {
  cells: Cell[]
  /** From format 4.5 on, every cell has an id. Before that, none may. */
  hasCellIds: boolean
}

export function isNotebookPath(path: string): boolean {
  return /\.ipynb$/i.test(path)
}

/** Python writes NaN and Infinity, which JSON lacks, into the data of plots. Positions in the text stay valid. */
export function maskNonFinite(json: string): string {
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
