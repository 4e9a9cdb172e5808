import { isRecord, parseJson } from '#contract/json'
import type { TurnFailure } from '#contract/errors'
import { readServerError, type ServerError } from './error-body'
import { RequestError } from './request-error'
import { isOverflow, namedWindow } from './overflow'

// The four-digit codes are GLM's.
const QUOTA_CODES = ['insufficient_quota', 'exceeded_current_quota_error', 'Arrearage', '1113', '1308']
const RATE_LIMIT_CODES = ['rate_limit_exceeded', 'rate_limit_error', '1302']
const AUTH_CODES = ['invalid_api_key', 'authentication_error']

// The word "quota" proves nothing: Gemini uses it for limits that last a minute.
const QUOTA_WORDS = /insufficient (balance|credits)|credit balance is too low/i
const AUTH_WORDS = /api key not valid|pass a valid api key|(incorrect|invalid) api.key/i

export function httpFault(status: number, headers: Headers, body: string): RequestError {
  const error = readServerError(body)
  const detail = error.message ? `HTTP ${status}: ${error.message}` : `HTTP ${status}`
  return faultOf(status, error, detail, requestedWait(headers, body))
}

/** An error that came after HTTP 200. Gateways put the status that they would have sent in its code. */
export function embeddedFault(body: unknown): RequestError {
  const error = readServerError(body)
  const status = error.codes.find((code) => /^[45]\d\d$/.test(code))
  const assumed = error.codes.some((code) => /^(invalid|unsupported)_/.test(code)) ? 400 : 500
  return faultOf(status ? Number(status) : assumed, error, error.message)
}

/** An HTTP 200 whose body is not the `expected` thing. */
export function unexpectedBodyFault(body: string, expected: string): RequestError {
  const json = parseJson(body)
  const first: unknown = Array.isArray(json) ? json[0] : json
  if (isRecord(first) && (first.error || first.object === 'error')) {
    const fault = embeddedFault(first)
    // LM Studio answers any unknown path with 200 and a bare sentence.
    return /unexpected endpoint/i.test(fault.message) ? new RequestError('not-found', fault.message) : fault
  }
  return new RequestError('not-a-model', `Expected ${expected}, but got: ${readServerError(body).message}`)
}

function faultOf(status: number, error: ServerError, detail: string, afterMs?: number): RequestError {
  const kind = kindOf(status, error)
  const contextWindow = kind === 'overflow' ? namedWindow(error) : undefined
  return new RequestError(kind, detail, { afterMs, contextWindow, labels: [...error.codes, ...error.params] })
}

function kindOf(status: number, error: ServerError): TurnFailure['kind'] {
  const { message, codes } = error
  const has = (wanted: string[]): boolean => codes.some((code) => wanted.includes(code))
  if (status === 402 || has(QUOTA_CODES) || QUOTA_WORDS.test(message)) return 'quota'
  // Rate limits also speak of tokens, so they are ruled out before overflow.
  if (status === 429 || has(RATE_LIMIT_CODES)) return 'rate-limit'
  if (isOverflow(error)) return 'overflow'
  if (status === 401 || status === 403 || has(AUTH_CODES) || AUTH_WORDS.test(message)) return 'auth'
  if (status === 404 || has(['model_not_found'])) return 'not-found'
  if (status === 405 || status === 501) return 'not-a-model'
  return status === 408 || status >= 500 ? 'server' : 'rejected'
}

function requestedWait(headers: Headers, body: string): number | undefined {
  const after = headers.get('retry-after') ?? ''
  const candidates = [
    Number.parseFloat(headers.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    // Gemini gives the wait in the body alone.
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ]
  return candidates.find((wait) => wait >= 0)
}
