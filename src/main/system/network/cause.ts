import { errorMessage } from '#contract/errors'
import { errorCode } from '../errors'

/** `fetch` says only "fetch failed". The reason is at the end of the chain, once for each address tried. */
export function causeOf(error: unknown): string {
  if (error instanceof AggregateError) return [...new Set(error.errors.map(causeOf))].join('; ')
  if (error instanceof Error && error.cause) return causeOf(error.cause)
  const message = errorMessage(error).trim()
  const code = errorCode(error)
  return code && !message.includes(code) ? `${message} (${code})` : message
}
