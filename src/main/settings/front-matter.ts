// The one reader of front matter, for skills, commands, agents and rules. The `yaml` library parses each field,
// and a field that is not valid YAML is read as the text or list that its author meant.
import { errorMessage } from '#contract/errors'
import { isRecord } from '#contract/json'
import { globMatcher } from '../system/fs/globs'

export interface Markdown {
  fields: Record<string, unknown>
  body: string
}

const OPENING = /^\s*---[ \t]*\n/
const CLOSING = /^(?:---|\.\.\.)[ \t]*$/m
/** A line at the left edge that starts a field. Chinese keyboards give the wide colon. */
const FIELD_START = /^["']?([A-Za-z_][\w-]*)["']?[ \t]*[:：][ \t]*/
/** Free text, in which `#`, `[…]` and `: ` are ordinary characters. */
const PROSE_FIELDS = new Set(['description', 'when_to_use', 'argument-hint'])
/** Descriptions are often written with examples at the left edge, whose lines look like fields. */
const EXAMPLE_LINE = /^(?:[A-Z][a-z]+|user|assistant)[ \t]*[:：]/
const PLAIN_LIST = /^(?:[ \t]*(?:- .*)?\n)+$/

/** Takes text with line feeds. Throws the cause where the front matter cannot be understood. */
export async function parseMarkdown(text: string): Promise<Markdown> {
  const { matter, body } = splitMarkdown(text)
  if (matter === null && OPENING.test(text)) throw new Error('the front matter has no closing ---')
  return { fields: matter ? await parseFields(matter) : {}, body }
}

/** `matter` is `null` where the text has no complete front matter. */
export function splitMarkdown(text: string): { matter: string | null; body: string } {
  const rest = text.replace(OPENING, '')
  const closing = rest === text ? null : CLOSING.exec(rest)
  if (!closing) return { matter: null, body: text.trim() }
  return { matter: rest.slice(0, closing.index), body: rest.slice(closing.index + closing[0].length).trim() }
}

/** Cuts the front matter where each field starts. */
export function splitFields(matter: string): string[] {
  const blocks: string[] = []
  for (const block of matter.split(/^(?=["']?[A-Za-z_][\w-]*["']?[ \t]*[:：])/m)) {
    const isContinuation =
      /^description[ \t]*[:：](?!\s*["'|>])/.test(blocks.at(-1) ?? '') && EXAMPLE_LINE.test(block)
    blocks.push(isContinuation ? `${blocks.pop()}${block}` : block)
  }
  return blocks
}

/** Splits a list that is written as text. A rule's `(…)` and a glob's `{…}` may hold separators of their own. */
export function splitList(list: string, separator: RegExp): string[] {
  const items = ['']
  let closers = ''
  for (const character of list.replaceAll('，', ',')) {
    if (character === '(') closers += ')'
    else if (character === '{' && !closers.includes(')')) closers += '}'
    else if (character === closers.at(-1)) closers = closers.slice(0, -1)
    items.push(!closers && separator.test(character) ? '' : `${items.pop()}${character}`)
  }
  // `"a", "b"` has lost its outer quotes by now, so the quotes need not be in pairs.
  return items.map((item) => item.trim().replace(/^["']|["']$/g, '')).filter(Boolean)
}

/** Whether the globs of a `paths` field are valid, and within the limits for matching. */
export function areUsableGlobs(globs: readonly string[]): boolean {
  try {
    for (const glob of globs) globMatcher(glob)
    return true
  } catch {
    return false
  }
}

async function parseFields(matter: string): Promise<Record<string, unknown>> {
  const { parseDocument } = await import('yaml')
  const parseYaml = (text: string): unknown => {
    const document = parseDocument(text, { prettyErrors: false, logLevel: 'error' })
    // YAML takes the `!` of a negated glob for a tag, and only warns that the tag is unknown.
    const error = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED')
    if (error) throw error
    return document.toJS({ maxAliasCount: 20 })
  }
  const blocks = /^\s*\{\s*"/.test(matter) ? [] : splitFields(matter)
  const fields = blocks.flatMap((block): [string, unknown][] => {
    const [start = '', name] = FIELD_START.exec(block) ?? []
    return name ? [[name, parseField(name, block.slice(start.length), parseYaml)]] : []
  })
  if (fields.length > 0) return Object.fromEntries(fields)

  // Indented as a whole, or written as JSON.
  const whole = parseYaml(matter)
  if (whole !== null && !isRecord(whole)) throw new Error('the front matter has no "name: value" lines')
  return whole ?? {}
}

function parseField(name: string, source: string, parseYaml: (text: string) => unknown): unknown {
  let written = source.replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length))
  const isPaths = /^paths$/i.test(name)
  // Globs are seldom valid YAML, so their comments go first. Globs on lines of their own must not be joined.
  if (isPaths) written = written.replace(/(^|[ \t])#.*/gm, '').replace(/^(>|(?=\s*\n\s*[^\s[-]))/, '|')
  const asText = written
    .replace(/^#.*$/gm, '')
    .trim()
    .replace(/\s*\n\s*/g, ' ')
  const isProse = PROSE_FIELDS.has(name)
  if (isProse && !/^\s*["'|>]/.test(written)) return asText
  try {
    const parsed = parseYaml(`value: ${written}`)
    const value = isRecord(parsed) ? parsed.value : null
    // YAML takes the glob `{src,lib}` for a map, and the folder `2024` for a number.
    if (isPaths && [value].flat().some((glob) => glob !== null && typeof glob !== 'string'))
      throw new Error('it is not a list of globs')
    return value
  } catch (error) {
    if (isProse || !/^\s*\n/.test(written)) return unquote(asText)
    // YAML takes the `*` that starts a glob for an alias.
    if (!PLAIN_LIST.test(written)) throw new Error(`${name}: ${errorMessage(error)}`)
    const [, ...items] = written.split(/^\s*- /m)
    return items.map(unquote)
  }
}

function unquote(text: string): string {
  return text.trim().replace(/^(["'])(.*)\1$/s, '$2')
}
