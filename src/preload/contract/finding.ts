import escapeStringRegexp from 'escape-string-regexp'
import type { Entry } from './entries'
import { joinText } from './messages'
import type { CallRow, Row, Transcript } from './transcript'

export const MAX_QUERY_CHARACTERS = 200

/** One of the texts that a row shows. */
interface Passage {
  /** The call that the text belongs to. A run of reads has several. */
  callId?: string
  /** Where a row has a fold, `body` is inside it. */
  part: 'line' | 'body'
  text: string
}

/** A passage that holds what was searched for. `id` is its row. */
export interface Finding extends Passage {
  id: string
  count: number
}

/** It ignores case, and a space stands for any white space. Every other character is taken as itself. */
export function compileQuery(query: string): RegExp {
  return new RegExp(escapeStringRegexp(query).replace(/\s+/g, '\\s+'), 'giu')
}

export function countMatches(text: string, query: string): number {
  return query ? (text.match(compileQuery(query))?.length ?? 0) : 0
}

/** A code block, a code span or an escaped character, whose text is shown as it is. */
const LITERAL =
  /^[ \t]*(`{3,}|~{3,})[^\n`]*\n([^]*?)(?:^[ \t]*\1[ \t]*$|(?![^]))|(?<!`)(`{1,3})([^`\n][^\n]*?)\3(?!`)|\\([!-/:-@[-`{-~])/gm
const LINE_MARKS = /^[ \t]*(?:>[ \t]?)*(?:#{1,6} |(?:[-*+]|\d+[.)]) (?:\[[ x]\] )?)?/gm
const TABLE_ROW = /^\|.*\|[ \t]*$/gm
const LINK = /!?\[([^[\]\n]*)\]\([^()\n]*\)/g
const AUTOLINK = /<(\w+:[^\s<>]+)>/g
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', nbsp: ' ' }
const EMPHASIS = /(\*{1,3}|~~|(?<![\p{L}\p{N}_])_{1,3})(?![\s*_])([^\n]{0,2000}?\S)\1/gu

/** Markdown as it reads on screen. A real parser would take seconds over a long session. */
export function stripMarkdown(markdown: string): string {
  const literals: string[] = []
  const hold = (...[, , block, , span, escaped]: (string | undefined)[]): string =>
    `\uE000${literals.push(block ?? span ?? escaped ?? '') - 1}\uE001`
  return markdown
    .replace(LITERAL, hold)
    .replace(LINE_MARKS, '')
    .replace(TABLE_ROW, (row) => (/^[-|:\s]+$/.test(row) ? '' : row.replaceAll('|', ' ')))
    .replace(LINK, '$1')
    .replace(AUTOLINK, '$1')
    .replace(/&(amp|lt|gt|quot|nbsp);/g, (entity, name: string) => ENTITIES[name] ?? entity)
    .replace(EMPHASIS, '$2')
    .replace(EMPHASIS, '$2')
    .replace(/\uE000(\d+)\uE001/g, (held, index: string) => literals[Number(index)] ?? held)
}

/** What an opened call shows, where the row itself has that. */
function readBody({ details }: CallRow): string {
  if (details?.kind === 'plan') return stripMarkdown(details.plan)
  if (details?.kind === 'todos') return details.todos.map(({ content }) => content).join('\n')
  return details?.kind === 'answers' ? Object.entries(details.answers).flat().join(' ') : ''
}

function readPassages(row: Row): Passage[] {
  const line = (text = ''): Passage => ({ part: 'line', text })
  const body = (text = ''): Passage => ({ part: 'body', text })
  if (row.kind === 'call') return [line(row.subject), body(readBody(row))]
  if (row.kind === 'check') return [line(row.command), body(row.report?.output)]
  if (row.kind === 'shell') return [line(row.command), body(row.end?.output)]
  if (row.kind === 'assistant') return [body(stripMarkdown(row.reasoning)), line(stripMarkdown(row.text))]
  if (row.kind === 'compaction') return [body(stripMarkdown(row.text ?? ''))]
  if (row.kind === 'end') return [line(row.failure?.detail)]
  return 'text' in row ? [line(row.text)] : []
}

const passages = new WeakMap<Row, Passage[]>()

/** `outputs` has the counts from `countInOutputs`, since a transcript does not hold its calls' output. */
export function findIn(
  { order, byId }: Pick<Transcript, 'order' | 'byId'>,
  query: string,
  outputs: Record<string, number> = {},
): Finding[] {
  const pattern = compileQuery(query)
  function search(id: string, key: string): Finding[] {
    const row = byId[key]
    if (!row) return []
    if (row.kind === 'reads') return row.callIds.flatMap((callId) => search(id, callId))
    if (!passages.has(row)) passages.set(row, readPassages(row))
    return (passages.get(row) ?? []).flatMap((passage) => {
      const inOutput = passage.part === 'body' ? outputs[key] : undefined
      const count = passage.text.match(pattern)?.length ?? inOutput ?? 0
      return count > 0 ? [{ ...passage, id, count, ...(row.kind === 'call' && { callId: key }) }] : []
    })
  }
  return (query ? order : []).flatMap((id) => search(id, id))
}

/** These rows open to a view of their own, and not to the text that the model got. */
const OWN_VIEWS = ['edit', 'plan', 'todos', 'answers', 'comparison', 'baseline']

/** How often each call's output holds the query, by the call's id. */
export function countInOutputs(entries: readonly Entry[], query: string): Record<string, number> {
  const outputs = new Map<string, string>()
  for (const entry of entries) {
    if (entry.type === 'job-end') outputs.set(entry.callId, entry.output)
    if (entry.type !== 'result' || OWN_VIEWS.includes(entry.details?.kind ?? '')) continue
    const text = joinText(entry.parts)
    if (!outputs.has(entry.callId))
      outputs.set(entry.callId, entry.details?.kind === 'agent' ? stripMarkdown(text) : text)
  }
  const counts = [...outputs].map(([callId, text]) => [callId, countMatches(text, query)] as const)
  return Object.fromEntries(counts.filter(([, count]) => count > 0))
}
