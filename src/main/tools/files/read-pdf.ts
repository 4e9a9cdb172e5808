import { errorMessage } from '#contract/errors'
import { tokensIn } from '../../agent/tokens'
import { runInThread } from '../../system/process/worker-job'
import type { PdfPage, PdfRequest, PdfText } from '../../workspace/files/pdf-thread'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startThread from '../../workspace/files/pdf-thread?nodeWorker'
import { counted, MAX_LISTING_CHARACTERS, sizeOf } from './file-messages'
import type { ToolContext } from '../pipeline/tool'

const MAX_PDF_BYTES = 100 * 1024 * 1024
const MAX_PAGES = 50
const LIMIT_MS = 60_000
/** The rest of a result is for notes, and for what each line costs. */
const SHARE_FOR_TEXT = 0.7

const FAILURES = {
  encrypted: 'is encrypted and needs a password. Ask the user for a copy without one.',
  damaged: 'is a damaged or incomplete PDF. Ask the user for another copy.',
}
const NO_TEXT =
  'Pages without text are empty, scanned, or use a font that cannot be decoded. To see one, make an image of it ' +
  'with Bash (pdftoppm -png -f 1 -l 1) and Read that.'

export function isPdf(bytes: Buffer, path: string): boolean {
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
export async function readPdf(
  { path, name, size }: { path: string; name: string; size: number },
  wanted: string | undefined,
  { workspace, signal, resultTokens = Infinity }: ToolContext,
): Promise<{ text: string; notes: string[] } | { problem: string }> {
  const ranges = parseRanges(wanted?.trim() || '1-')
  if (size > MAX_PDF_BYTES)
    return { problem: `${name} is over ${sizeOf(MAX_PDF_BYTES)}. Take its text out with Bash (pdftotext).` }
  const bytes = await workspace.files.read(path, MAX_PDF_BYTES)
  const request: PdfRequest = { bytes, ranges, maxCharacters: MAX_LISTING_CHARACTERS, maxPages: MAX_PAGES }
  let found: PdfText
  try {
    found = await runInThread<PdfText>(startThread, request, { limitMs: LIMIT_MS, signal })
  } catch (error) {
    signal.throwIfAborted()
    return {
      problem: `${name} could not be read: ${errorMessage(error)} Try fewer pages, or pdftotext with Bash.`,
    }
  }
  if ('failure' in found) return { problem: `${name} ${FAILURES[found.failure]}` }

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
