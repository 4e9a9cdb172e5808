import type { SentRequest } from '#contract/preview'
import { type Action, cut } from './action-support'
import { isElsewhere } from './addresses'
import type { BrowserPage } from './page'

const MAX_LISTED = 50
const MAX_CHARACTERS = { address: 300, sent: 4000, body: 20_000 }
/** A dev server sends hundreds of these for one page. */
const ASSETS = new Set(['Script', 'Stylesheet', 'Image', 'Font', 'Media', 'Manifest', 'Preflight'])

const PASSWORD_NAME = String.raw`[\w.%\[\]-]{0,40}(?:password|passwd|passphrase|pwd)[\w.%\[\]-]{0,40}`
/** A field of JSON, of a form and of a multipart form. The first group is what comes before the value. */
const PASSWORD_FIELDS = [
  String.raw`("${PASSWORD_NAME}"\s*:\s*")(?:[^"\\]|\\.)*`,
  String.raw`((?:^|[?&])${PASSWORD_NAME}=)[^&]*`,
  String.raw`(name="${PASSWORD_NAME}"\r\n\r\n)[^\r]*`,
].map((source) => new RegExp(source, 'gi'))

/** The user may have typed a password into the page. */
export function hidePasswords(text: string): string {
  return PASSWORD_FIELDS.reduce((hidden, field) => hidden.replace(field, '$1(hidden)'), text)
}

/** The user may have been on another site in this tab, so only the origin of such an address is given. */
function formatRequest(
  page: BrowserPage,
  { id, method, url, status, failure, mimeType }: SentRequest,
): string {
  const address = URL.parse(url)
  const isPrivate = address && isElsewhere(address) && !page.isInReach(address)
  const shown = isPrivate ? `${address.origin}/…` : cut(hidePasswords(url), MAX_CHARACTERS.address)
  const outcome = [status, mimeType, failure].filter(Boolean).join(' ') || 'no response yet'
  return `${id}. ${method} ${shown}: ${outcome}`
}

export async function findRequest(page: BrowserPage, id: number): Promise<SentRequest> {
  const request = (await page.listRequests()).find((one) => one.id === id)
  if (!request) throw new Error(`This tab has no request ${id}. Use network without id for the list.`)
  return request
}

async function listRequests(page: BrowserPage, text: string | undefined): Promise<string> {
  const all = await page.listRequests()
  const isWanted = ({ url, type, status, failure }: SentRequest): boolean =>
    text ? url.includes(text) : !ASSETS.has(type) || failure !== null || (status ?? 0) >= 400
  const lines = all
    .filter(isWanted)
    .map((request) => formatRequest(page, request))
    // A search must not tell what the list hides.
    .filter((line) => line.includes(text ?? ''))
    .slice(-MAX_LISTED)
  const more =
    !text && lines.length < all.length && 'Assets and older requests are left out: find them by text.'
  if (lines.length === 0) return more || 'There are no such requests.'
  return [...lines, 'Give id to read one.', more].filter(Boolean).join('\n')
}

/** Headers are never read, since they hold cookies and tokens. */
export const network: Action = async (page, { id, text }, { begin }) => {
  if (!id) return listRequests(page, text)
  const request = await findRequest(page, id)
  const { sent, body, isBase64 } = await page.readRequest(id)
  const received = isBase64 && body ? Buffer.from(body, 'base64').toString() : body
  const format = (content: string, limit: number): string =>
    /[\0\uFFFD]/.test(content) && isBase64 ? '(not text)' : cut(content, limit) || '(empty)'
  const name = `${request.method} ${URL.parse(request.url)?.pathname ?? ''}`
  begin('', { did: 'readRequest', name })
  return [
    formatRequest(page, request),
    sent && `Sent:\n${cut(hidePasswords(sent), MAX_CHARACTERS.sent)}`,
    received === null
      ? 'The browser does not have the body. Make the page send the request again.'
      : `Received:\n${format(received, MAX_CHARACTERS.body)}`,
  ]
    .filter(Boolean)
    .join('\n')
}
