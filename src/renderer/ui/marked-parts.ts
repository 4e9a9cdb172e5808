export interface Span {
  start: number
  end: number
}

/** Cuts a text at the edges of spans, which may overlap, nest and come in any order. */
export function markedParts(text: string, spans: readonly Span[]): { text: string; marked: boolean }[] {
  const parts: { text: string; marked: boolean }[] = []
  let position = 0
  function take(end: number, marked: boolean): void {
    const piece = text.slice(position, Math.max(position, end))
    position += piece.length
    const last = parts.at(-1)
    if (last?.marked === marked) last.text += piece
    else if (piece) parts.push({ text: piece, marked })
  }
  for (const { start, end } of spans.toSorted((one, other) => one.start - other.start)) {
    take(start, false)
    take(end, true)
  }
  take(text.length, false)
  return parts
}
