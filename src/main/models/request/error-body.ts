import { isRecord, parseJson } from '#contract/json'

export interface ServerError {
  /** The server's own words, outermost first. Empty when it gave none. */
  message: string
  /** Every `code`, `type` and `status`, since providers disagree on which one carries the meaning. */
  codes: string[]
  /** The parameters that it blames, which the message need not name. */
  params: string[]
  /** llama.cpp gives the size of its window apart from the message. */
  contextWindow?: number
}

/** Finds the real error inside whatever a server or a gateway wrapped it in. */
export function readServerError(body: unknown): ServerError {
  const messages = new Set<string>()
  const codes: string[] = []
  const params: string[] = []
  let contextWindow: number | undefined

  function visit(value: unknown, depth: number): void {
    if (depth > 8) return
    if (typeof value === 'string') {
      const nested = parseJson(value)
      if (typeof nested === 'object') visit(nested, depth + 1)
      else if (value.trim()) messages.add(isHtml(value) ? summariseHtml(value) : value.trim())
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

export function isHtml(text: string): boolean {
  return /^\s*<(!doctype|html|head|body)/i.test(text)
}

function summariseHtml(page: string): string {
  const title = /<(?:title|h1)[^<>]*>([^<]+)/i.exec(page)?.[1]?.trim()
  return title ? `A web page titled "${title}"` : 'A web page'
}
