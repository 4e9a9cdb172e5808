import { z } from 'zod'
import { textPart } from '#contract/messages'
import { describeImageError } from '#contract/problem-text'
import { errorMessage } from '#contract/errors'
import { tokensIn } from '../agent/tokens'
import { sha256 } from '../system/storage/blobs'
import { admitImageFile, detectImageType } from '../system/images/images'
import { shownPath } from '../system/fs/paths'
import {
  chooseFormat,
  decodeChunks,
  decodeText,
  describeBinary,
  explainUndecoded,
  namedEncoding,
  REPLACEMENT,
  requireEncoding,
} from '../workspace/text/text'
import { MAX_EDIT_BYTES } from '../workspace/files/files'
import { lineWindow, type LineWindow } from '../workspace/files/line-window'
import { isNotebookPath, parseNotebook, renderNotebook } from '../workspace/text/notebook'
import { runInThread } from '../system/process/worker-job'
import type { PdfPage, PdfRequest, PdfText } from '../workspace/files/pdf-thread'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startThread from '../workspace/files/pdf-thread?nodeWorker'
import {
  counted,
  MAX_LISTING_CHARACTERS,
  prepareRead,
  requireExisting,
  requireFile,
  formatSize,
  withNotes,
} from './shared/file-messages'
import { NOTEBOOK_ADVICE } from './notebook-edit'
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
  description: `Reads a text file, a PDF or a notebook, or shows you a PNG, JPEG, GIF or WebP image. In all file tools a path is absolute or relative to the project.

Each line comes as its number, a tab, then its text. You get up to 2000 lines, and a closing note gives the offset for more. Leave out offset and limit unless the file is long. Read several files in one reply when you need them all.`,
  input,
  readOnly: true,
  editedPaths: () => [],
  prepare: (request, context) =>
    prepareRead(request.file_path, context.workspace, (path) => read(path, request, context)),
}

async function read(path: string, request: Input, context: ToolContext): Promise<ToolOutput> {
  const { offset, pages } = request
  const { workspace, signal } = context
  const name = shownPath(workspace.root, path)
  const info = await requireExisting(workspace, path)
  requireFile(name, info)

  const bytes = await workspace.files.read(path, MAX_EDIT_BYTES + 1)
  const whole = bytes.length <= MAX_EDIT_BYTES
  const size = formatSize(Math.max(info.size, bytes.length))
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

  if (detectImageType(bytes)) {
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
    // The problem is returned and not thrown, so that the model also gets it for a file that the user mentions.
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
  // Whole lines and the next offset are more useful to the model than a cut in the middle.
  let room = resultTokens - TOKENS_FOR_NOTES
  const kept = found.lines.filter(
    ({ number, text }, index) => (room -= tokensIn(`${number}\t${text}\n`)) >= 0 || index === 0,
  )
  const lines = kept.map(
    ({ number, text, cut }) =>
      `${isNumbered ? `${number}\t` : ''}${text}${cut > 0 ? `… [${cut} more characters]` : ''}`,
  )
  return { lines, notes: windowNotes({ ...found, lines: kept }, first) }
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

const MAX_PDF_BYTES = 100 * 1024 * 1024
const MAX_PAGES = 50
const PDF_LIMIT_MS = 60_000
/** The rest of a result is for notes, and for what each line costs. */
const SHARE_FOR_TEXT = 0.7

const PDF_FAILURES = {
  encrypted: 'is encrypted and needs a password. Ask the user for a copy without one.',
  damaged: 'is a damaged or incomplete PDF. Ask the user for another copy.',
}
const NO_TEXT =
  'Pages without text are empty, scanned, or use a font that cannot be decoded. To see one, make an image of it ' +
  'with Bash (pdftoppm -png -f 1 -l 1) and Read that.'

function isPdf(bytes: Buffer, path: string): boolean {
  const start = bytes.subarray(0, 1024).indexOf('%PDF-')
  return start === 0 || (start > 0 && /\.pdf$/i.test(path))
}

function parseRanges(pages: string): PdfRequest['ranges'] {
  return pages.split(',').map((part) => {
    const [, start, dash, end] = /^(\d+)(?:\s*([-–])\s*(\d*))?$/.exec(part.trim()) ?? []
    const first = Number(start)
    const last = dash ? Number(end || Infinity) : first
    if (first >= 1 && last >= first) return [first, last]
    throw new Error(`pages cannot be "${pages}". Count from 1, as in "3", "1-5" or "2,7-9".`)
  })
}

function renderPages(pages: readonly PdfPage[]): string {
  return pages
    .map(({ number, text }) => `--- Page ${number} ---\n${text === null ? '[damaged]' : text || '[no text]'}`)
    .join('\n')
}

/** The wanted pages after `shown`, in the form of the `pages` argument. */
function remainingPages(ranges: PdfRequest['ranges'], shown: number, total: number): string {
  return ranges
    .flatMap(([start, end]) => {
      const [first, last] = [Math.max(start, shown + 1), Math.min(end, total)]
      return first > last ? [] : first === last ? `${first}` : `${first}-${last}`
    })
    .join(',')
}

/** As many whole pages as fit one result, and at least one. `problem` says why there are none. */
async function readPdf(
  { path, name, size }: { path: string; name: string; size: number },
  wanted: string | undefined,
  { workspace, signal, resultTokens = Infinity }: ToolContext,
): Promise<{ text: string; notes: string[] } | { problem: string }> {
  const ranges = parseRanges(wanted?.trim() || '1-')
  if (size > MAX_PDF_BYTES)
    return {
      problem: `${name} is over ${formatSize(MAX_PDF_BYTES)}. Take its text out with Bash (pdftotext).`,
    }
  const bytes = await workspace.files.read(path, MAX_PDF_BYTES)
  const request: PdfRequest = { bytes, ranges, maxCharacters: MAX_LISTING_CHARACTERS, maxPages: MAX_PAGES }
  let found: PdfText
  try {
    found = await runInThread<PdfText>(startThread, request, { limitMs: PDF_LIMIT_MS, signal })
  } catch (error) {
    signal.throwIfAborted()
    return {
      problem: `${name} could not be read: ${errorMessage(error)} Try fewer pages, or pdftotext with Bash.`,
    }
  }
  if ('failure' in found) return { problem: `${name} ${PDF_FAILURES[found.failure]}` }

  const { total, pages } = found
  if (pages.length === 0)
    return { problem: `${name} has only ${counted(total, 'page')}. Ask for pages in that range.` }
  const fits = (text: string): boolean =>
    text.length <= SHARE_FOR_TEXT * MAX_LISTING_CHARACTERS && tokensIn(text) <= SHARE_FOR_TEXT * resultTokens
  while (pages.length > 1 && !fits(renderPages(pages))) pages.pop()
  const remaining = remainingPages(ranges, pages.at(-1)?.number ?? total, total)
  const notes = [
    `The PDF has ${counted(total, 'page')}.${remaining && ` For the next ones, use pages "${remaining}".`}`,
    ...(pages.some(({ text }) => text === '') ? [NO_TEXT] : []),
  ]
  return { text: renderPages(pages), notes }
}
