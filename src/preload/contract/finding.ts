import escapeStringRegexp from 'escape-string-regexp'
import type { Row, Transcript } from './transcript'

export const MAX_QUERY_CHARACTERS = 200

/** A row that holds what was searched for. */
export interface Finding {
  id: string
  text: string
  count: number
}

/** It ignores case, and takes every character as itself. */
export function compileQuery(query: string): RegExp {
  return new RegExp(escapeStringRegexp(query), 'giu')
}

/** What was said and what calls were about. Their output and the model's reasoning are left out. */
function readRowText(row: Row | undefined, byId: Transcript['byId']): string {
  if (row?.kind === 'call') return row.subject
  if (row?.kind === 'reads') return row.callIds.map((id) => readRowText(byId[id], byId)).join('\n')
  return row && 'text' in row ? (row.text ?? '') : ''
}

export function findIn({ order, byId }: Pick<Transcript, 'order' | 'byId'>, query: string): Finding[] {
  const pattern = compileQuery(query)
  return (query ? order : []).flatMap((id) => {
    const text = readRowText(byId[id], byId)
    const count = text.match(pattern)?.length ?? 0
    return count > 0 ? [{ id, text, count }] : []
  })
}
