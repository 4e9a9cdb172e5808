import { z } from 'zod'
import { textPart } from '#contract/messages'
import { describeImageError } from '#contract/problem-text'
import { errorMessage } from '#contract/errors'
import description from '#resources/prompts/tools/Read.md?raw'
import { tokensIn } from '../agent/tokens'
import { sha256 } from '../system/storage/blobs'
import { admitImageFile } from '../system/images/admit'
import { imageTypeOf } from '../system/images/header'
import { shownPath } from '../system/fs/paths'
import { requireEncoding } from '../workspace/text/encoding-names'
import { describeBinary } from '../workspace/files/file-types'
import { MAX_EDIT_BYTES } from '../workspace/files/files'
import { lineWindow, type LineWindow } from '../workspace/files/line-window'
import { isNotebookPath, parseNotebook } from '../workspace/text/notebook'
import { renderNotebook } from '../workspace/text/notebook-view'
import {
  chooseFormat,
  decodeChunks,
  decodeText,
  explainUndecoded,
  namedEncoding,
  REPLACEMENT,
} from '../workspace/text/text'
import {
  counted,
  MAX_LISTING_CHARACTERS,
  requireExisting,
  requireFile,
  sizeOf,
  withNotes,
} from './files/file-messages'
import { NOTEBOOK_ADVICE } from './notebook-edit'
import { isPdf, readPdf } from './files/read-pdf'
import type { Tool, ToolContext, ToolOutput } from './pipeline/tool'

const DEFAULT_LINES = 2000
const MAX_LINE_LENGTH = 2000
const TOKENS_FOR_NOTES = 120
/** Plots make a notebook much larger than its text. */
const MAX_NOTEBOOK_BYTES = 32 * 1024 * 1024

const input = z.object({
  file_path: z.string().min(1),
  offset: z.number().min(0).optional().describe('First line, from 1'),
  limit: z.number().min(0).optional().describe('Number of lines'),
  encoding: z.string().optional().describe('Only for text that is not UTF-8, such as "gbk". Edits keep it'),
  pages: z.string().optional().describe('Of a PDF, such as "1-5"'),
})
type Input = z.infer<typeof input>

export const readTool: Tool<Input> = {
  name: 'Read',
  description,
  input,
  readOnly: true,
  async prepare(request, context) {
    const { files } = context.workspace
    const path = await files.resolve(request.file_path)
    return {
      effects: [{ kind: 'read', path, link: files.spelling(request.file_path) }],
      async run() {
        await files.confirm(request.file_path, path)
        return read(path, request, context)
      },
    }
  },
}

async function read(path: string, request: Input, context: ToolContext): Promise<ToolOutput> {
  const { offset, pages } = request
  const { workspace, signal } = context
  const name = shownPath(workspace.root, path)
  const info = await requireExisting(workspace, path)
  requireFile(name, info)

  const bytes = await workspace.files.read(path, MAX_EDIT_BYTES + 1)
  const whole = bytes.length <= MAX_EDIT_BYTES
  const size = sizeOf(Math.max(info.size, bytes.length))
  const chosen = request.encoding?.trim() ? requireEncoding(request.encoding) : undefined
  const encodings = { ...context.encodings(path), chosen }
  const decoded = whole ? decodeText(bytes, encodings) : null
  const format = whole ? decoded : chooseFormat(bytes, encodings, true)
  const seen = whole
    ? { path, hash: sha256(bytes), encoding: decoded ? namedEncoding(decoded) : undefined }
    : undefined
  const output = (content: ToolOutput['content'], lines = 0): ToolOutput => ({
    content,
    details: { kind: 'read', path: name, lines, line: offset },
    seen,
  })

  if (imageTypeOf(bytes)) {
    const image = await admitImageFile(path, workspace.blobs).catch((error: unknown) => {
      throw new Error(describeImageError(error) ?? errorMessage(error))
    })
    const { width, height } = image.original ?? image
    return output([textPart(`${name} (an image of ${width}×${height} pixels, ${size})`), image])
  }

  const showDocument = async (text: string, advice: string[]): Promise<ToolOutput> => {
    const { lines, notes } = await selectLines([text], request, context, false)
    return output(withNotes(lines, [...notes, ...advice]), lines.length)
  }
  if (isPdf(bytes, path)) {
    const pdf = await readPdf({ path, name, size: info.size }, pages, context)
    // It is not thrown, so that the model also hears it for a file that the user mentions.
    return 'problem' in pdf ? { status: 'error', content: pdf.problem } : showDocument(pdf.text, pdf.notes)
  }
  if (isNotebookPath(path) && info.size <= MAX_NOTEBOOK_BYTES) {
    const json = whole ? decoded : decodeText(await workspace.files.read(path, MAX_NOTEBOOK_BYTES), encodings)
    const notebook = json && parseNotebook(json.text)
    if (notebook) {
      const advice = whole ? NOTEBOOK_ADVICE : `At ${size} it is too large to edit, except with Bash.`
      return showDocument(renderNotebook(notebook), [
        `A notebook of ${counted(notebook.cells.length, 'cell')}. ${advice}`,
      ])
    }
  }

  if (!format) {
    return output(
      `${name} is ${describeBinary(bytes)} of ${size}. To look inside, run a program for it with Bash. ` +
        'If it is UTF-16 text, Read it with encoding "utf-16le" or "utf-16be".',
    )
  }

  const chunks = decoded ? [decoded.text] : decodeChunks(workspace.files.chunks(path, signal), format)
  const { lines, notes } = await selectLines(chunks, request, context, true)
  if (format.encoding !== 'utf-8') notes.push(`Decoded as ${format.encoding}.`)
  const isUndecoded = decoded ? !decoded.lossless : lines.some((line) => line.includes(REPLACEMENT))
  if (isUndecoded) notes.push(explainUndecoded(format))
  if (!whole) notes.push(`At ${size} this file is too large for Edit and Write.`)
  return output(withNotes(lines, notes), lines.length)
}

/** The lines that were asked for. Those of a PDF or a notebook are not lines of the file, and get no numbers. */
async function selectLines(
  chunks: AsyncIterable<string> | Iterable<string>,
  { offset, limit }: Input,
  { resultTokens = Infinity }: ToolContext,
  isNumbered: boolean,
): Promise<{ lines: string[]; notes: string[] }> {
  const first = Math.max(1, Math.floor(offset ?? 1))
  const found = await lineWindow(chunks, {
    first,
    maxLines: limit || DEFAULT_LINES,
    maxLineLength: MAX_LINE_LENGTH,
    maxCharacters: MAX_LISTING_CHARACTERS,
  })
  const window = withinTokens(found, resultTokens)
  const lines = window.lines.map(
    ({ number, text, cut }) =>
      `${isNumbered ? `${number}\t` : ''}${text}${cut > 0 ? `… [${cut} more characters]` : ''}`,
  )
  return { lines, notes: windowNotes(window, first) }
}

/** Whole lines and the offset to go on from serve the model better than a cut in the middle. */
function withinTokens(window: LineWindow, tokens: number): LineWindow {
  let room = tokens - TOKENS_FOR_NOTES
  const lines = window.lines.filter(
    ({ number, text }, index) => (room -= tokensIn(`${number}\t${text}\n`)) >= 0 || index === 0,
  )
  return { ...window, lines }
}

function windowNotes({ lines, total }: LineWindow, first: number): string[] {
  if (total === 0) return ['The file is empty.']
  const last = lines.at(-1)?.number
  if (last === undefined) return [`The file has only ${counted(total ?? 0, 'line')}. Use a smaller offset.`]

  const notes: string[] = []
  if (total === null || last < total) {
    notes.push(
      `Lines ${first}-${last}${total === null ? '' : ` of ${total}`}. Continue with offset ${last + 1}.`,
    )
  }
  if (lines.some(({ cut }) => cut > 0)) {
    notes.push(
      'Long lines were cut. To see inside one, use Grep with -o and a pattern like .{0,200}word.{0,200}',
    )
  }
  return notes
}
