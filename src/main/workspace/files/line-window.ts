interface WindowRequest {
  /** The number of the first line wanted, from 1. */
  first: number
  maxLines: number
  maxLineLength: number
  maxCharacters: number
}

interface NumberedLine {
  number: number
  text: string
  /** How many characters were cut from its end. */
  cut: number
}

export interface LineWindow {
  lines: NumberedLine[]
  /** The lines in the whole text, or `null` where reading stopped before its end. */
  total: number | null
}

/** Space for a line's number, and for the note on a line that was cut. */
const LINE_OVERHEAD = 10
const CUT_OVERHEAD = 40

/** Takes a run of lines from text that arrives in pieces, holding no more than it returns. */
export async function lineWindow(
  chunks: AsyncIterable<string> | Iterable<string>,
  request: WindowRequest,
): Promise<LineWindow> {
  const lines: NumberedLine[] = []
  let remaining = request.maxCharacters
  let full = false
  let number = 1
  let text = ''
  let length = 0

  function extend(chunk: string, start: number, end: number): void {
    length += end - start
    if (number < request.first || full) return
    text += chunk.slice(start, Math.min(end, start + request.maxLineLength - text.length))
  }

  function endLine(): void {
    if (number >= request.first && !full) {
      const kept = cutAt(text, request.maxLineLength)
      remaining -= kept.length + LINE_OVERHEAD + (length > kept.length ? CUT_OVERHEAD : 0)
      if (remaining >= 0) lines.push({ number, text: kept, cut: length - kept.length })
      full = remaining < 0 || lines.length >= request.maxLines
    }
    number++
    text = ''
    length = 0
  }

  let afterReturn = false
  for await (const chunk of chunks) {
    if (chunk === '') continue
    if (full) return { lines, total: null }
    const ending = /\r\n?|\n/g
    let start: number = afterReturn && chunk.startsWith('\n') ? 1 : 0
    ending.lastIndex = start
    for (let match = ending.exec(chunk); match; match = ending.exec(chunk)) {
      extend(chunk, start, match.index)
      endLine()
      start = ending.lastIndex
    }
    extend(chunk, start, chunk.length)
    afterReturn = chunk.endsWith('\r')
  }
  if (length > 0) endLine()
  return { lines, total: number - 1 }
}

/** At most `length` code units, never ending in half a character, which providers reject. */
export function cutAt(text: string, length: number): string {
  return text.length < length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, '')
}
