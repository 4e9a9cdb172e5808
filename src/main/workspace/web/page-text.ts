import { runInThread } from '../../system/worker-job'
import { describeBinary } from '../file-types'
import { decodeText } from '../text'
import type { Download } from './download'
import type { HtmlPage } from './markdown-thread'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startThread from './markdown-thread?nodeWorker'

const LIMIT_MS = 20_000
const CHARSET = /charset\s*=\s*["']?([\w-]+)/i
const MARKED = /^(efbbbf|fffe|feff)/

/** A byte order mark beats the header, which beats the markup. A label that the bytes do not fit is passed over. */
async function decoded({ bytes, contentType }: Download): Promise<string | null> {
  const meta = /<meta[^>]+charset[^>]*>/i.exec(bytes.toString('latin1', 0, 4096))?.[0] ?? ''
  const labels = MARKED.test(bytes.toString('hex', 0, 3))
    ? []
    : [contentType, meta].flatMap((text) => CHARSET.exec(text)?.[1] ?? [])
  // Servers call anything Latin-1 by default, and any bytes fit it.
  const isDefault = (label: string): number => Number(label.endsWith('8859-1'))
  for (const label of labels.toSorted((one, other) => isDefault(one) - isDefault(other))) {
    try {
      const text = new TextDecoder(/^gb/i.test(label) ? 'gb18030' : label, { fatal: true }).decode(bytes)
      if (!text.includes('\0')) return text
    } catch {
      // The next label, or detection, may do better.
    }
  }
  return (await decodeText(bytes))?.text ?? null
}

/** HTML as Markdown, and any other text as it is. */
export async function pageText(page: Download, signal: AbortSignal): Promise<string> {
  const { url, contentType, bytes } = page
  const text = /^(image\/(?!svg)|audio\/|video\/|application\/pdf)/i.test(contentType)
    ? null
    : await decoded(page)
  if (text === null)
    throw new Error(
      `${url} is ${describeBinary(bytes)} (${contentType}), not text. Download it with Bash to look inside.`,
    )
  const isHtml = contentType ? /html/i.test(contentType) : /^\s*<(!doctype|html)/i.test(text)
  return isHtml
    ? runInThread<string>(startThread, { url, html: text } satisfies HtmlPage, { limitMs: LIMIT_MS, signal })
    : text
}
