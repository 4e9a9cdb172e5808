import './pdf-polyfills'
import { parentPort, workerData } from 'node:worker_threads'
import { getDocumentProxy } from 'unpdf'

export interface PdfRequest {
  bytes: Uint8Array
  /** Counted from 1, with both ends included. */
  ranges: [first: number, last: number][]
  /** No page is started after this many characters or pages. */
  maxCharacters: number
  maxPages: number
}

/** `text` is `null` for a page that is damaged. */
export interface PdfPage {
  number: number
  text: string | null
}

export type PdfText = { total: number; pages: PdfPage[] } | { failure: 'encrypted' | 'damaged' }

async function extract({ bytes, ranges, maxCharacters, maxPages }: PdfRequest): Promise<PdfText> {
  const document = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 })
  const readPage = async (number: number): Promise<string> => {
    const { items } = await (await document.getPage(number)).getTextContent()
    return items
      .map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : ''))
      .join('')
      .trim()
  }
  const pages: PdfPage[] = []
  let remaining = maxCharacters
  for (let number = 1; number <= document.numPages && remaining > 0 && pages.length < maxPages; number++) {
    if (!ranges.some(([first, last]) => first <= number && number <= last)) continue
    const text = await readPage(number).catch(() => null)
    pages.push({ number, text })
    remaining -= text?.length ?? 0
  }
  return { total: document.numPages, pages }
}

void extract(workerData as PdfRequest)
  .catch((error: unknown): PdfText => {
    const name = error instanceof Error ? error.name : ''
    if (name === 'PasswordException') return { failure: 'encrypted' }
    if (name === 'InvalidPDFException' || name === 'UnknownErrorException') return { failure: 'damaged' }
    throw error
  })
  .then((result) => parentPort?.postMessage(result))
