import {
  type Entry,
  entryBodySchema,
  entryLinkSchema,
  LOG_VERSION,
  type LogHeader,
  logHeaderSchema,
} from '#contract/entries'
import { Refusal } from '#contract/problems'

export const LOG_SUFFIX = '.coppice.jsonl'

/** `type` comes first so that a title can be found without parsing the whole log. */
export function entryLine({ type, ...rest }: Entry): string {
  return `${JSON.stringify({ type, ...rest })}\n`
}

export const TITLE_MARK = '\n{"type":"title",'

function jsonOf(line: string): unknown {
  try {
    // `trim` also drops a byte order mark.
    return JSON.parse(line.trim())
  } catch {
    return undefined
  }
}

/** `null` for a line that is torn or damaged. */
export function parseEntry(line: string): Entry | null {
  const json = jsonOf(line)
  const link = entryLinkSchema.safeParse(json)
  const body = entryBodySchema.safeParse(json)
  return link.success && body.success ? { ...body.data, ...link.data } : null
}

export function parseHeader(line: string): LogHeader | null {
  return logHeaderSchema.safeParse(jsonOf(line)).data ?? null
}

export function requireHeader(line: string, file: string): LogHeader {
  const header = parseHeader(line)
  if (!header) throw new Refusal('session-unreadable', file)
  if (header.version > LOG_VERSION) throw new Refusal('session-too-new', file)
  return header
}
