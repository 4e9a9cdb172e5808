import { isRecord, parseJson } from '#contract/json'
import type { TurnFailure } from '#contract/errors'
import { RequestError } from './request-error'

// The four-digit codes are GLM's.
const QUOTA_CODES = ['insufficient_quota', 'exceeded_current_quota_error', 'Arrearage', '1113', '1308']
const RATE_LIMIT_CODES = ['rate_limit_exceeded', 'rate_limit_error', '1302']
const OVERFLOW_CODES = ['context_length_exceeded', 'exceed_context_size_error', 'request_too_large', '1261']
const AUTH_CODES = ['invalid_api_key', 'authentication_error']

// The word "quota" proves nothing: Gemini uses it for limits that last a minute.
const QUOTA_WORDS = /insufficient (balance|credits)|credit balance is too low/i
const AUTH_WORDS = /api key not valid|pass a valid api key|(incorrect|invalid) api.key/i

export function classifyHttpError(status: number, headers: Headers, body: string): RequestError {
  const error = readServerError(body)
  const detail = error.message ? `HTTP ${status}: ${error.message}` : `HTTP ${status}`
  return createError(status, error, detail, readRequestedWait(headers, body))
}

/** An error that came after HTTP 200. Gateways put the status that they would have sent in its code. */
export function classifyEmbeddedError(body: unknown): RequestError {
  const error = readServerError(body)
  const status = error.codes.find((code) => /^[45]\d\d$/.test(code))
  const assumed = error.codes.some((code) => /^(invalid|unsupported)_/.test(code)) ? 400 : 500
  return createError(status ? Number(status) : assumed, error, error.message)
}

/** An HTTP 200 whose body is not the `expected` thing. */
export function classifyUnexpectedBody(body: string, expected: string): RequestError {
  const json = parseJson(body)
  const first: unknown = Array.isArray(json) ? json[0] : json
  if (isRecord(first) && (first.error || first.object === 'error')) {
    const error = classifyEmbeddedError(first)
    // LM Studio answers any unknown path with 200 and a bare sentence.
    return /unexpected endpoint/i.test(error.message) ? new RequestError('not-found', error.message) : error
  }
  return new RequestError('not-a-model', `Expected ${expected}, but got: ${readServerError(body).message}`)
}

function createError(status: number, error: ServerError, detail: string, afterMs?: number): RequestError {
  const kind = classify(status, error)
  const contextWindow = kind === 'overflow' ? readContextWindow(error) : undefined
  const labels = [...error.codes, ...error.params]
  return new RequestError(kind, detail, { status, afterMs, contextWindow, labels })
}

function classify(status: number, { message, codes }: ServerError): TurnFailure['kind'] {
  const has = (wanted: string[]): boolean => codes.some((code) => wanted.includes(code))
  if (status === 402 || has(QUOTA_CODES) || QUOTA_WORDS.test(message)) return 'quota'
  // Rate limits also speak of tokens, so they are ruled out before overflow.
  if (status === 429 || has(RATE_LIMIT_CODES)) return 'rate-limit'
  if (has(OVERFLOW_CODES) || OVERFLOW_WORDS.test(message)) return 'overflow'
  if (status === 401 || status === 403 || has(AUTH_CODES) || AUTH_WORDS.test(message)) return 'auth'
  if (status === 404 || has(['model_not_found'])) return 'not-found'
  if (status === 405 || status === 501) return 'not-a-model'
  return status === 408 || status >= 500 ? 'server' : 'rejected'
}

function readRequestedWait(headers: Headers, body: string): number | undefined {
  const after = headers.get('retry-after') ?? ''
  const candidates = [
    Number.parseFloat(headers.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    // Gemini gives the wait in the body alone.
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ]
  return candidates.find((wait) => wait >= 0)
}

const OVERFLOW_WORDS = new RegExp(
  [
    'exceeds the context window',
    'maximum context length is',
    'range of input length',
    'prompt (is )?too long',
    'exceeds max length',
    'more than max tokens',
    'exceeded model token limit',
    'input token count.{0,80}exceeds the maximum',
    'exceed context limit',
    'available context size',
    'greater than the context length',
    'context length of only',
  ].join('|'),
  'i',
)
/** The words just before the size of the window. The size of the request is often named too. */
const BEFORE_SIZE = [
  'maximum context length is',
  'context (?:window|length) of(?: only)?',
  'range of input length should be \\[\\d+,',
  'model token limit:?',
  'maximum number of tokens allowed',
  'too long: [\\d,]+ tokens >',
  'context limit: [\\d, +]+>',
  'available context size',
  'configured limit of',
  'n_ctx:',
]
const SIZE = new RegExp(`(?:${BEFORE_SIZE.join('|')}) *\\(?(\\d{1,3}(?:,\\d{3})+|\\d+)(?![\\dk])`, 'i')

function readContextWindow({ message, contextWindow }: ServerError): number | undefined {
  return contextWindow || Number(SIZE.exec(message)?.[1]?.replaceAll(',', '')) || undefined
}

interface ServerError {
  /** The server's own words, outermost first. Empty when it gave none. */
  message: string
  /** Every `code`, `type` and `status`, since providers disagree on which one carries the meaning. */
  codes: string[]
  /** The parameters that the error is about, which the message need not name. */
  params: string[]
  /** llama.cpp gives the size of its window apart from the message. */
  contextWindow?: number
}

/** Finds the real error inside whatever a server or a gateway wrapped it in. */
function readServerError(body: unknown): ServerError {
  const messages = new Set<string>()
  const codes: string[] = []
  const params: string[] = []
  let contextWindow: number | undefined

  function visit(value: unknown, depth: number): void {
    if (depth > 8) return
    if (typeof value === 'string') {
      const nested = parseJson(value)
      if (typeof nested === 'object') visit(nested, depth + 1)
      else if (value.trim()) messages.add(summariseHtml(value.trim()))
    } else if (Array.isArray(value)) {
      for (const item of value) visit(item, depth + 1)
    } else if (isRecord(value)) {
      for (const code of [value.code, value.type, value.status]) {
        if (typeof code === 'string' || typeof code === 'number') codes.push(String(code))
      }
      if (typeof value.param === 'string') params.push(value.param)
      if (typeof value.n_ctx === 'number') contextWindow = value.n_ctx
      // A validation error names the offending field apart from its message.
      if (Array.isArray(value.loc)) messages.add(value.loc.join('.'))
      const upstream = isRecord(value.metadata) ? value.metadata.raw : undefined
      for (const inner of [value.error, value.message, value.msg, value.detail, upstream]) {
        visit(inner, depth + 1)
      }
    }
  }

  visit(body, 0)
  const whole = typeof body === 'string' ? body.trim() : (JSON.stringify(body) ?? '')
  return { message: [...messages].join(': ') || whole, codes, params, contextWindow }
}

/** A web page is named by its title. Other text is kept. */
function summariseHtml(page: string): string {
  if (!/^<(!doctype|html|head|body)/i.test(page)) return page
  const title = /<(?:title|h1)[^<>]*>([^<]+)/i.exec(page)?.[1]?.trim()
  return title ? `A web page titled "${title}"` : 'A web page'
}
