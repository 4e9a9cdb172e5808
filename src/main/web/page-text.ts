import { runInThread } from '../system/process/worker-job'
import { decodeText, describeBinary, findWebEncoding, REPLACEMENT } from '../workspace/text/text'
import type { Download } from './download'
import type { HtmlPage } from './markdown-thread'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startThread from './markdown-thread?nodeWorker'

const LIMIT_MS = 20_000
const CHARSET = /(?:charset|encoding)\s*=\s*["']?([\w-]+)/i
const DECLARATION = /<meta[^>]+charset[^>]*>|^<\?xml[^>]+encoding[^>]*>/i
const UNDECODED =
  `[${REPLACEMENT} stands for bytes that do not fit the charset that the page declares, or UTF-8 if it declares none. ` +
  'To try another, download the page with Bash and Read it with encoding set, such as "gbk".]\n\n'

/** A byte order mark beats the header, which beats the markup. */
function decodePage({ bytes, contentType }: Download): string | null {
  const markup = DECLARATION.exec(bytes.toString('latin1', 0, 4096))?.[0] ?? ''
  const [header, inPage] = [contentType, markup].map((text) => findWebEncoding(CHARSET.exec(text)?.[1] ?? ''))
  // Markup that could be read as ASCII is not UTF-16, whatever it says.
  const own = inPage?.startsWith('utf-16') ? undefined : inPage
  // Servers call any page Latin-1 by default.
  const declared = header === 'windows-1252' ? (own ?? header) : (header ?? own)
  const decoded = decodeText(bytes)
  const text = declared && !decoded?.bom ? new TextDecoder(declared).decode(bytes) : decoded?.text
  return text === undefined || text.includes('\0') ? null : text
}

/** HTML as Markdown, and any other text as it is. */
export async function pageText(page: Download, signal: AbortSignal): Promise<string> {
  const { url, contentType, bytes } = page
  const text = /^(image\/(?!svg)|audio\/|video\/|application\/pdf)/i.test(contentType)
    ? null
    : decodePage(page)
  if (text === null)
    throw new Error(
      `${url} is ${describeBinary(bytes)} (${contentType}), not text. Download it with Bash to look inside.`,
    )
  const isHtml = contentType ? /html/i.test(contentType) : /^\s*<(!doctype|html)/i.test(text)
  const shown = isHtml
    ? await runInThread<string>(startThread, { url, html: text } satisfies HtmlPage, {
        limitMs: LIMIT_MS,
        signal,
      })
    : text
  return shown.includes(REPLACEMENT) ? UNDECODED + shown : shown
}
