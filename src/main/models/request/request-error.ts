import { errorMessage, TurnError, type TurnFailure } from '#contract/errors'
import { logError, logInfo } from '../../system/log'
import { CONCEALED, type Secrets } from '../../system/secrets/secrets'
import type { Endpoint } from '../profiles/endpoint'

const MAX_DETAIL_CHARACTERS = 1000

interface ErrorDetails {
  /** The HTTP status, where the server sent an error. */
  status?: number
  /** The wait that the server asked for. */
  afterMs?: number
  /** The attempt used up the whole idle time. */
  stalled?: boolean
  /** The error's codes and the parameters that it blames. */
  labels?: string[]
  /** With `overflow`: the size that the server named. */
  contextWindow?: number
  /** With `overflow`: the server's count of the request. */
  promptTokens?: number
  /** With `away`: resolves when another attempt is worth making, or the signal aborts. */
  wait?: (signal: AbortSignal) => Promise<void>
}

/** Why one attempt failed. The message may repeat the key, so the error leaves this layer only through `toTurnFailure`. */
export class RequestError extends Error {
  readonly kind: TurnFailure['kind']
  readonly details: ErrorDetails

  constructor(kind: TurnFailure['kind'], detail: string, details: ErrorDetails = {}) {
    super(detail)
    this.kind = kind
    this.details = details
  }

  /** The message and labels, for matching against patterns. */
  get text(): string {
    return [this.message, ...(this.details.labels ?? [])].join('\n')
  }
}

/** Leaves out the server's message, which may repeat the key or the prompt. */
export function logFailedRequest(subject: string, error: unknown, startedAt: number): void {
  if (!(error instanceof RequestError)) return logError(`request ${subject}`, error)
  const status = error.details.status ? `, status ${error.details.status}` : ''
  const ms = Math.round(performance.now() - startedAt)
  logInfo(`Model request failed: ${subject}: ${error.kind}${status}, after ${ms} ms`)
}

/** An error as it may be shown and stored. */
export function toTurnFailure(error: unknown, endpoint: Endpoint, secrets: Secrets): TurnFailure {
  if (error instanceof TurnError) return error.failure
  const kind = error instanceof RequestError ? error.kind : 'internal'
  const { origin, pathname } = new URL(endpoint.baseUrl)

  let detail = secrets.conceal(errorMessage(error))
  // A placeholder key is an ordinary word, and stands for the key only where the key is the subject.
  if (kind === 'auth' || secrets.keys.has(endpoint.key)) detail = concealEchoes(detail, endpoint.key)
  detail = detail.replace(/(https?:\/\/)[^\s/@]+@/gi, '$1')
  if (detail.length > MAX_DETAIL_CHARACTERS) detail = `${detail.slice(0, MAX_DETAIL_CHARACTERS)}…`
  if (pathname === '/' && (kind === 'not-found' || kind === 'not-a-model')) {
    detail += ' (The address of most servers ends in /v1.)'
  }
  if (detail.includes('requires --jinja'))
    detail += ' (Start llama-server with --jinja, so that the model can call tools.)'
  const { contextWindow, promptTokens } = error instanceof RequestError ? error.details : {}
  return {
    kind,
    detail: detail.toWellFormed(),
    endpoint: origin + pathname.replace(/\/$/, ''),
    ...(contextWindow ? { contextWindow } : {}),
    ...(promptTokens ? { promptTokens } : {}),
  }
}

/** Servers echo a key whole, cut short, or with its middle masked. */
export function concealEchoes(text: string, key: string): string {
  if (!key) return text
  const whole = /^[\w-]+$/.test(key) || key.length < 4 ? text : text.replaceAll(key, CONCEALED)
  return whole.replace(/(?:[\w*•…-]|\.{2,})+/g, (word) => {
    const [start = '', ...rest] = word.split(/[*•…]+|\.{2,}|x{4,}/)
    const end = rest.at(-1) ?? ''
    const masked = rest.length > 0 && (start + end).length >= 3 && key.startsWith(start) && key.endsWith(end)
    return word === key || masked || (word.length >= 8 && key.includes(word)) ? CONCEALED : word
  })
}

/** Each limit is about twice what the longest real reply needs. Only a reply that never ends reaches one. */
const LIMITS = { characters: 1_000_000, megabytes: 64, hours: 2 }

/** Throws when a reply has gone past its limit in that unit. */
export function checkReplyLimit(amount: number, unit: keyof typeof LIMITS): void {
  if (amount <= LIMITS[unit]) return
  const limit = `${LIMITS[unit].toLocaleString('en')} ${unit}`
  throw new RequestError('endless', `The reply was cut at the limit of ${limit}. None of it was kept or run.`)
}
