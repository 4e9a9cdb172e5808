import type { OnBeforeSendHeadersListenerDetails, Session } from 'electron'

const FILE_ORIGIN = 'file://'
const WEB = { urls: ['http://*/*', 'https://*/*'] }
const ASKED_METHOD = 'access-control-request-method'
const PLAIN_METHODS = ['GET', 'HEAD', 'POST']
/** Chromium adds these itself, or any page may send them. */
const PLAIN_HEADER =
  /^(accept(-encoding|-language)?|cache-control|connection|content-(language|length)|cookie|host|if-.*|origin|pragma|range|referer|sec-.*|user-agent)$/
const PLAIN_TYPE = /^(text\/plain|multipart\/form-data|application\/x-www-form-urlencoded)\s*(;|$)/i

function findInitiator(
  request: Pick<OnBeforeSendHeadersListenerDetails, 'initiatorOrigin' | 'frame'>,
): string | undefined {
  return request.initiatorOrigin ?? request.frame?.origin
}

function isShared(allowedOrigin: string | null | undefined): boolean {
  return allowedOrigin === '*' || allowedOrigin === 'null'
}

/** The preflight: a call that a form could not make is sent only if the server agrees. */
async function maySend(storage: Session, request: OnBeforeSendHeadersListenerDetails): Promise<boolean> {
  const { url, method, requestHeaders } = request
  const names = Object.entries(requestHeaders)
    .map(([name, value]) => [name.toLowerCase(), value] as const)
    .filter(([name, value]) => !(name === 'content-type' ? PLAIN_TYPE.test(value) : PLAIN_HEADER.test(name)))
    .map(([name]) => name)
  const isPlainMethod = PLAIN_METHODS.includes(method)
  if (isPlainMethod && names.length === 0) return true
  const { ok, headers } = await storage.fetch(url, {
    method: 'OPTIONS',
    credentials: 'omit',
    redirect: 'error',
    headers: { [ASKED_METHOD]: method, ...(names[0] && { 'access-control-request-headers': names.join() }) },
  })
  const allows = (kind: string, wanted: string): boolean =>
    (headers.get(`access-control-allow-${kind}`) ?? '')
      .split(',')
      .some((name) => ['*', wanted.toLowerCase()].includes(name.trim().toLowerCase()))
  return (
    ok &&
    isShared(headers.get('access-control-allow-origin')) &&
    (isPlainMethod || allows('methods', method)) &&
    names.every((name) => allows('headers', name))
  )
}

/**
 * Electron exempts a `file:` page from CORS, so one that the agent wrote could read and change any server that it can
 * reach. This holds such a page's calls to the rules of a browser.
 */
export function enforceCorsOnFiles(storage: Session, onProblem: (problem: string) => void): void {
  const refuse = ({ method, url }: { method: string; url: string }): { cancel: true } => {
    onProblem(`${method} ${url}: blocked by CORS, since the server does not allow calls from a local file`)
    return { cancel: true }
  }
  storage.webRequest.onBeforeSendHeaders(WEB, (request, answer) => {
    const withOrigin = { requestHeaders: { ...request.requestHeaders, Origin: 'null' } }
    const initiator = findInitiator(request)
    if (initiator === undefined && ASKED_METHOD in request.requestHeaders) return answer(withOrigin)
    if (initiator !== FILE_ORIGIN || request.resourceType !== 'xhr') return answer({})
    void maySend(storage, request)
      .catch(() => false)
      .then((isAgreed) => answer(isAgreed ? withOrigin : refuse(request)))
  })
  storage.webRequest.onHeadersReceived({ ...WEB, types: ['xhr'] }, (response, answer) => {
    if (findInitiator(response) !== FILE_ORIGIN) return answer({})
    const [, allowed] =
      Object.entries(response.responseHeaders ?? {}).find(([name]) =>
        /^access-control-allow-origin$/i.test(name),
      ) ?? []
    answer(isShared(allowed?.join()) ? {} : refuse(response))
  })
}
