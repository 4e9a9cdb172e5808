import { promisify } from 'node:util'
import { isIP } from 'node:net'
import zlib from 'node:zlib'
import { classifyAddress, parseHost } from '../system/network/addresses'
import type { GuardedFetch } from '../system/network/fetch'

const MAX_BYTES = 10 * 1024 * 1024
const LIMIT_MS = 30_000
const MAX_REDIRECTS = 10
const HEADERS = {
  accept: 'text/markdown, text/html;q=0.9, */*;q=0.5',
  'accept-encoding': 'gzip, br',
  'user-agent': 'Mozilla/5.0 (compatible; Coppice)',
}
const TOO_LARGE = `The page is over ${MAX_BYTES / 2 ** 20} MB. Look for a smaller one, or download it with Bash.`

interface DownloadOptions {
  fetch: GuardedFetch
  signal: AbortSignal
  /** Whether a rule names the host. Only such a rule allows a private address. */
  isAllowedByRule(host: string): boolean
  /** Throws where a redirect may not be followed. */
  checkRedirect(to: URL): void
}

export interface Download {
  /** After redirects. */
  url: string
  status: number
  contentType: string
  bytes: Buffer
}

async function readBody(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = []
  let size = 0
  if (Number(response.headers.get('content-length')) > MAX_BYTES) {
    await response.body?.cancel()
    throw new Error(TOO_LARGE)
  }
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > MAX_BYTES) throw new Error(TOO_LARGE)
    chunks.push(chunk)
  }
  const encoding = response.headers.get('content-encoding')?.toLowerCase() ?? ''
  if (!/gzip|deflate|br/.test(encoding)) return Buffer.concat(chunks)
  const unpack: (bytes: Buffer, limits: { maxOutputLength: number }) => Promise<Buffer> =
    encoding === 'br' ? promisify(zlib.brotliDecompress) : promisify(zlib.unzip)
  return unpack(Buffer.concat(chunks), { maxOutputLength: MAX_BYTES }).catch((error: unknown) => {
    throw error instanceof RangeError ? new Error(TOO_LARGE) : error
  })
}

export async function download(start: URL, options: DownloadOptions): Promise<Download> {
  const limit = AbortSignal.timeout(LIMIT_MS)
  const signal = AbortSignal.any([options.signal, limit])
  try {
    for (let url = start, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const host = parseHost(url)
      const response = await options.fetch(url, {
        headers: HEADERS,
        redirect: 'manual',
        signal,
        checkAddress: (address) => checkAddress(host, address, options.isAllowedByRule(host)),
      })
      const { status, headers } = response
      const location = status >= 300 && status < 400 ? headers.get('location') : null
      if (location === null)
        return {
          url: url.href,
          status,
          contentType: headers.get('content-type') ?? '',
          bytes: await readBody(response),
        }
      await response.body?.cancel()
      url = webAddress(location, url)
      if (parseHost(url) !== host) options.checkRedirect(url)
    }
  } catch (error) {
    throw limit.aborted
      ? new Error(`${start.host} took over ${LIMIT_MS / 1000} seconds. Try later, or elsewhere.`)
      : error
  }
  throw new Error(`${start.href} redirects again and again.`)
}

/** Throws, in words for the model, for anything but a plain web address. */
export function webAddress(text: string, base?: URL): URL {
  const spelled = base || /^[a-z][\w+.-]*:(?!\d)/i.test(text.trim()) ? text : `https://${text.trim()}`
  if (!URL.canParse(spelled, base?.href)) throw new Error(`${text} is not an address. Give a whole URL.`)
  const url = new URL(spelled, base)
  if (!/^https?:$/.test(url.protocol))
    throw new Error(`Only http and https addresses can be opened, not ${url.protocol}`)
  if (url.username || url.password) throw new Error('An address with a name or password in it is not opened.')
  if (isIP(parseHost(url))) checkAddress(parseHost(url), parseHost(url), true)
  return url
}

export function checkAddress(host: string, address: string, isAllowedByRule: boolean): void {
  const reach = classifyAddress(address)
  if (reach === 'link-local')
    throw new Error(`${host} is a link-local or cloud metadata address, which is never opened.`)
  if (reach === 'public' || isAllowedByRule) return
  throw new Error(
    `${host} is on this machine or a private network, so it was not fetched. The user can allow it with the rule WebFetch(domain:${host}).`,
  )
}
