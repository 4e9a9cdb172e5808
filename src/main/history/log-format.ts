import { z } from 'zod'
import {
  type Entry,
  entryBodySchema,
  entryLinkSchema,
  LOG_VERSION,
  type LogHeader,
  logHeaderSchema,
} from '#contract/entries'
import { parseJson } from '#contract/json'
import { CommandError } from '#contract/errors'

export const LOG_SUFFIX = '.coppice.jsonl'

/** `type` comes first so that a title can be found without parsing the whole log. */
export function entryLine({ type, ...rest }: Entry): string {
  return `${JSON.stringify({ type, ...rest })}\n`
}

export const TITLE_MARK = '\n{"type":"title",'

/** `trim` also drops a byte order mark. */
const parseLine = (line: string): unknown => parseJson(line.trim())

/** Compiled schemas are several times faster, but compiling them pays only for a long log. */
const COMPILE_AFTER_LINES = 1000
let schemas = { link: entryLinkSchema, body: entryBodySchema }
let parsedLines = 0

/** `null` for a line that is torn or damaged. */
export function parseEntry(line: string): Entry | null {
  const json = parseLine(line)
  if (++parsedLines === COMPILE_AFTER_LINES)
    schemas = { link: z.compile(entryLinkSchema), body: z.compile(entryBodySchema) }
  const link = schemas.link.safeParse(json)
  const body = schemas.body.safeParse(json)
  return link.success && body.success ? Object.assign(body.data, link.data) : null
}

/** A power cut can leave zeros in place of line ends too, with a whole entry on either side of them. */
export function splitAtZeros(line: string): string[] {
  // oxlint-disable-next-line no-control-regex -- Zeros are what it looks for.
  return line.includes('\0') ? line.split(/\0+/) : [line]
}

export function parseHeader(line: string): LogHeader | null {
  return logHeaderSchema.safeParse(parseLine(line)).data ?? null
}

/** The same, but it refuses the log of a newer Coppice. */
export function parseSupportedHeader(line: string, file: string): LogHeader | null {
  const header = parseHeader(line)
  if (header && header.version > LOG_VERSION) throw new CommandError('session-too-new', file)
  return header
}
