/** A stretch of the user's message. With `language`, it was between fences. */
export interface Segment {
  text: string
  language?: string
}

const FENCED = /^(`{3,})([^\n`]*)\n([^]*?)\n\1[ \t]*$/gm

/** A fence that is never closed stays as it was typed. */
export function splitAtFences(message: string): Segment[] {
  const segments: Segment[] = []
  let start = 0
  const addProse = (end: number): number =>
    segments.push({ text: message.slice(start, end).replace(/^\n+/, '').trimEnd() })
  for (const { index, 0: whole, 2: language = '', 3: text = '' } of message.matchAll(FENCED)) {
    addProse(index)
    segments.push({ text, language: language.trim() })
    start = index + whole.length
  }
  addProse(message.length)
  return segments.filter(({ text }) => text !== '')
}
