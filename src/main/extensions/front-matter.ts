import { isRecord } from '#contract/json'
import { errorMessage } from '#contract/errors'
import { unquoted } from './words'

export interface Markdown {
  fields: Record<string, unknown>
  body: string
}

const OPENING = /^\s*---[ \t]*\n/
const CLOSING = /^(?:---|\.\.\.)[ \t]*$/m
/** A line at the left edge that starts a field. Chinese keyboards give the wide colon. */
const FIELD_START = /^([A-Za-z_][\w-]*)[ \t]*[:：][ \t]*/
/** Free text, in which `#`, `[…]` and `: ` are just characters to whoever wrote them. */
const PROSE_FIELDS = new Set(['description', 'when_to_use', 'argument-hint'])
/** Descriptions are often written with examples at the left edge, whose lines look like fields. */
const EXAMPLE_LINE = /^(?:[A-Z][a-z]+|user|assistant)[ \t]*[:：]/
const PLAIN_LIST = /^(?:[ \t]*(?:- .*)?\n)+$/

/** The front matter, cut where each field starts. */
export function blocksOf(matter: string): string[] {
  const blocks: string[] = []
  for (const block of matter.split(/^(?=[A-Za-z_][\w-]*[ \t]*[:：])/m)) {
    const goesOn =
      /^description[ \t]*[:：](?![ \t]*["'|>])/.test(blocks.at(-1) ?? '') && EXAMPLE_LINE.test(block)
    blocks.push(goesOn ? `${blocks.pop()}${block}` : block)
  }
  return blocks
}

function firstLine(error: unknown): string {
  return (
    errorMessage(error)
      .split('\n')[0]
      ?.replace(/ at line .*/, '') ?? ''
  )
}

/** Each field is parsed by itself, so that one which YAML refuses can still be taken as the text that it is. */
async function fieldsOf(matter: string): Promise<Record<string, unknown>> {
  const { parse } = await import('yaml')
  const yaml = (text: string): unknown => parse(text, { logLevel: 'error', maxAliasCount: 20 })
  const blocks = blocksOf(matter).filter((block) => FIELD_START.test(block))
  const fields = new Map<string, unknown>()
  for (const block of blocks) {
    const [start = '', name = ''] = FIELD_START.exec(block) ?? []
    const written = block.slice(start.length).replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length))
    const asText = written
      .replace(/^#.*$/gm, '')
      .trim()
      .replace(/\s*\n\s*/g, ' ')
    const isQuoted = /^["'|>]/.test(written)
    try {
      const parsed = PROSE_FIELDS.has(name) && !isQuoted ? { value: asText } : yaml(`value: ${written}`)
      fields.set(name, isRecord(parsed) ? parsed.value : null)
    } catch (error) {
      if (!/^\s*\n/.test(written) || PROSE_FIELDS.has(name)) fields.set(name, unquoted(asText))
      // YAML takes the `*` that starts a glob for an alias.
      else if (PLAIN_LIST.test(written))
        fields.set(
          name,
          written
            .split(/^\s*- /m)
            .slice(1)
            .map(unquoted),
        )
      else throw new Error(`${name}: ${firstLine(error)}`)
    }
  }
  if (blocks.length > 0) return Object.fromEntries(fields)

  // Indented as a whole, written as JSON, or with quoted names.
  const whole = yaml(matter)
  if (whole !== null && !isRecord(whole)) throw new Error('the front matter has no "name: value" lines')
  return whole ?? {}
}

/** Takes text with line feeds. Throws the cause where the front matter cannot be understood. */
export async function parseMarkdown(text: string): Promise<Markdown> {
  const opening = OPENING.exec(text)
  if (!opening) return { fields: {}, body: text.trim() }
  const rest = text.slice(opening[0].length)
  const closing = CLOSING.exec(rest)
  if (!closing) throw new Error('the front matter has no closing ---')
  const fields = await fieldsOf(rest.slice(0, closing.index)).catch((error: unknown) => {
    throw new Error(firstLine(error))
  })
  return { fields, body: rest.slice(closing.index + closing[0].length).trim() }
}
