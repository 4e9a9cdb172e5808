import { errorCode } from './errors'
import { CONCEALED } from './secrets/secrets'

const MAX_LINE_CHARACTERS = 1000
const MAX_DEPTH = 5

/** The messages of these errors quote the text that was parsed. */
const PARSE_ERROR = /^(SyntaxError|YAML\w+|\$?ZodError)$/
/** Another error's message may repeat such a message, or Node's message with a program's arguments or a bad value. */
const QUOTED_INPUT =
  /(Unexpected token|".* is not valid JSON|(?<=Command failed: \S+ |\. Received |^Headers\.\w+: |config value )).*/s
const ADDRESS = /\b([a-z][a-z\d+.-]{0,20}:\/\/)(?:[^\s/]*@)?([^\s/?#]*)([^\s?#]*)\S*/gi
/** Webhooks and MCP servers often carry a token in their path. */
const LONG_SEGMENT = /[^/]{20,}/g
const TOKEN =
  /\b(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AKIA|AIza|eyJ|Bearer )[\w.+/=-]{16,}/g
/** `CONCEALED` without its space, at which an address would seem to end. */
const CONCEALED_WORD = '[key-hidden]'
const CONTROL = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu

export interface LogEntry {
  at: Date
  level: 'info' | 'error'
  lines: string[]
}

/** An error's summary, stack and causes. Only a message's first line is kept, since the rest is often output. */
export function describeError(error: unknown, depth = 0): string[] {
  if (typeof error === 'string') return [summarise(error)]
  if (!(error instanceof Error)) return [`a thrown ${typeof error}`]
  const { name, message, stack = '', cause } = error
  const code = errorCode(error)
  const text = PARSE_ERROR.test(name) ? 'the input is not valid' : summarise(message)
  const frames = stack.replace(message, '').match(/(?<=^ {4})at .*/gm) ?? []
  const causes: unknown[] = error instanceof AggregateError ? error.errors.slice(0, MAX_DEPTH) : []
  if (cause !== undefined) causes.push(cause)
  return [
    `${name}: ${text}${code && !text.includes(code) ? ` (${code})` : ''}`,
    ...frames,
    ...(depth < MAX_DEPTH ? causes : []).flatMap((one) => {
      const [summary, ...details] = describeError(one, depth + 1)
      return [`Caused by ${summary}`, ...details]
    }),
  ]
}

function summarise(message: string): string {
  return (message.trimStart().split('\n', 1)[0] ?? '').replace(QUOTED_INPUT, '…')
}

/** Only an entry's first line starts at the margin, so no logged text can pass for another entry. */
export function formatEntry(
  { at, level, lines }: LogEntry,
  hideKnownSecrets: (text: string) => string,
): string {
  // A line or an address is cut after its secrets are hidden, or the start of a key could remain.
  const clean = (line: string): string =>
    hideKnownSecrets(line)
      .replaceAll(CONCEALED, CONCEALED_WORD)
      .replace(ADDRESS, cleanAddress)
      .replaceAll(CONCEALED_WORD, CONCEALED)
      .replace(TOKEN, CONCEALED)
      .slice(0, MAX_LINE_CHARACTERS)
      .replace(CONTROL, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
  return `${at.toISOString()} [${process.pid}] ${level} ${lines.map(clean).join('\n    ')}\n`
}

/** Leaves out the name, password, query and fragment. Stack frames have `file:` addresses, which stay whole. */
function cleanAddress(whole: string, scheme: string, host: string, path: string): string {
  return scheme === 'file://' ? whole : scheme + host + path.replace(LONG_SEGMENT, '…')
}
