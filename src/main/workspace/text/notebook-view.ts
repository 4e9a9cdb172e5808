import { stripVTControlCharacters } from 'node:util'
import { cutAt } from '../files/line-window'
import type { CellOutput, Notebook } from './notebook'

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
