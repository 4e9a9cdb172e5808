import type { RelayPart, RelayRequest, RelayTarget } from '#contract/relay'
import { describeCause } from '../../system/errors'
import { Secrets } from '../../system/secrets/secrets'
import { checkReplyLimit, concealEchoes, RequestError } from '../request/request-error'
import { buildRequest } from './routes'

/** The headers that Coppice reads. Others may hold cookies or name the account. */
const RESPONSE_HEADERS = ['content-type', 'retry-after', 'retry-after-ms']
const MAX_ERROR_CHARACTERS = 64_000
const REDIRECTED =
  'The provider redirects the request, and no redirect is followed for a host. Save the address that it redirects to.'

/** Sends a host's request with the target's key, and gives the response without the key. Never throws. */
export async function* forward(
  findTarget: () => Promise<RelayTarget>,
  request: RelayRequest,
  send: typeof fetch,
  signal: AbortSignal,
): AsyncGenerator<RelayPart, void> {
  // Only this key is looked for. Hiding other secrets would let a host test its guesses at them.
  const secrets = new Secrets()
  let hasAnswered = false
  try {
    const target = await findTarget()
    const escaped = JSON.stringify(target.key).slice(1, -1)
    for (const form of [target.key, escaped, escaped.replaceAll('/', '\\/'), encodeURIComponent(target.key)])
      secrets.add(form)
    const { url, init } = buildRequest(target, request)
    const response = await send(url, { ...init, signal })
    const { status } = response
    if (status >= 300 && status < 400) throw new RequestError('rejected', REDIRECTED)
    hasAnswered = true
    const headers = [...response.headers]
      .filter(([name]) => RESPONSE_HEADERS.includes(name))
      .map(([name, value]) => [name, secrets.conceal(value)] as const)
    yield { type: 'head', status, headers: Object.fromEntries(headers) }

    const texts = readConcealed(response, secrets)
    if (response.ok) for await (const text of texts) yield { type: 'text', text }
    else {
      let text = ''
      for await (const more of texts) if ((text += more).length > MAX_ERROR_CHARACTERS) break
      const isAboutKey = status === 401 || status === 403 || secrets.keys.has(target.key)
      yield { type: 'text', text: isAboutKey ? concealEchoes(text, target.key) : text }
    }
    yield { type: 'end' }
  } catch (error) {
    const cause = secrets.conceal(describeCause(error))
    if (error instanceof RequestError) yield { type: 'failure', kind: error.kind, detail: error.message }
    else if (!hasAnswered) yield { type: 'failure', kind: 'unreachable', detail: cause }
    else
      yield { type: 'failure', kind: 'incomplete', detail: `The connection broke during the reply: ${cause}` }
  }
}

async function* readConcealed({ body }: Response, secrets: Secrets): AsyncGenerator<string, void> {
  const decoder = new TextDecoder()
  let held = ''
  let bytes = 0
  for await (const chunk of body ?? []) {
    checkReplyLimit((bytes += chunk.length) / 1e6, 'megabytes')
    const [text, rest] = secrets.concealPiece(held + decoder.decode(chunk, { stream: true }))
    held = rest
    if (text) yield text
  }
  if (held) yield held
}
