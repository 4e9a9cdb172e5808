import { mentionOf } from '../../ui/paths'

/** The `@` word that ends at the caret. */
export interface OpenMention {
  start: number
  end: number
  query: string
}

const MAX_QUERY_CHARACTERS = 300

export function mentionAt(text: string, caret: number): OpenMention | null {
  const before = text.slice(Math.max(0, caret - MAX_QUERY_CHARACTERS), caret)
  // Chinese puts no space before a mention; an e-mail address has a Latin word there.
  const match = /(?<![\w@./+-])@(?:"([^"\n]*)|([^\s"@]*))$/.exec(before)
  if (!match) return null
  const rest = /^[\w./-]*/.exec(text.slice(caret))?.[0] ?? ''
  return { start: caret - match[0].length, end: caret + rest.length, query: match[1] ?? match[2] ?? '' }
}

export function completeMention(
  text: string,
  mention: OpenMention,
  path: string,
): { text: string; caret: number } {
  const before = text.slice(0, mention.start)
  const head = `${before}${/\S$/.test(before) ? ' ' : ''}${mentionOf(path)} `
  return { text: head + text.slice(mention.end).replace(/^ /, ''), caret: head.length }
}
