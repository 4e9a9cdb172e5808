import { type TurnFailure, TurnError, errorMessage } from '#contract/errors'
import { CONCEALED, type Secrets } from '../../system/secrets/secrets'
import type { Endpoint } from '../profiles/endpoint'

const MAX_DETAIL_CHARACTERS = 1000

export interface RetryAdvice {
  /** The wait that the server asked for. */
  afterMs?: number
  /** The attempt used up the whole idle time. */
  stalled?: boolean
  /** The error's codes and the parameters that it blames. */
  labels?: string[]
  /** With `overflow`: the size that the server named. */
  contextWindow?: number
}

/** Why one attempt failed. Its message may echo the key, so it leaves this layer only through `failureOf`. */
export class RequestError extends Error {
  readonly kind: TurnFailure['kind']
  readonly advice: RetryAdvice

  constructor(kind: TurnFailure['kind'], detail: string, advice: RetryAdvice = {}) {
    super(detail)
    this.kind = kind
    this.advice = advice
  }
}

/** An error as it may be shown and logged. */
export function failureOf(error: unknown, endpoint: Endpoint, secrets: Secrets): TurnFailure {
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
  const contextWindow = error instanceof RequestError ? error.advice.contextWindow : undefined
  return {
    kind,
    detail: detail.toWellFormed(),
    endpoint: origin + pathname.replace(/\/$/, ''),
    ...(contextWindow ? { contextWindow } : {}),
  }
}

/** Servers echo a key whole, cut short, or with its middle masked. */
function concealEchoes(text: string, key: string): string {
  if (!key) return text
  const whole = /^[\w-]+$/.test(key) || key.length < 4 ? text : text.replaceAll(key, CONCEALED)
  return whole.replace(/(?:[\w*•…-]|\.{2,})+/g, (word) => {
    const [start = '', ...rest] = word.split(/[*•…]+|\.{2,}|x{4,}/)
    const end = rest.at(-1) ?? ''
    const masked = rest.length > 0 && (start + end).length >= 3 && key.startsWith(start) && key.endsWith(end)
    return word === key || masked || (word.length >= 8 && key.includes(word)) ? CONCEALED : word
  })
}
