import './exact-text.css'
import { Fragment, type ReactNode } from 'react'

/** Controls, direction marks, and characters that are invisible or look like a plain space. */
const HIDDEN = /((?![\n\t ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u

interface Stretch {
  text: string
  /** `text` is then the character's code, such as `U+202E`. */
  hidden: boolean
}

export function revealHidden(text: string): Stretch[] {
  return text.split(HIDDEN).flatMap((piece, index): Stretch[] => {
    if (index % 2 === 0) return piece ? [{ text: piece, hidden: false }] : []
    const code = (piece.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')
    return [{ text: `U+${code}`, hidden: true }]
  })
}

export interface Span {
  start: number
  end: number
}

/** Cuts a text at the edges of spans, which may overlap, nest and come in any order. */
export function splitAtMarks(text: string, spans: readonly Span[]): { text: string; marked: boolean }[] {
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

function revealed(text: string): ReactNode {
  return revealHidden(text).map((stretch, index) =>
    stretch.hidden ? (
      <span key={index} className="hidden-character">
        {stretch.text}
      </span>
    ) : (
      stretch.text
    ),
  )
}

/** Text that the user is asked to approve. No character in it can be hidden or reordered. */
export function ExactText({ text, marks = [] }: { text: string; marks?: readonly Span[] }): ReactNode {
  return (
    <code className="exact-text">
      {splitAtMarks(text, marks).map((part, index) => {
        const Part = part.marked ? 'mark' : Fragment
        return <Part key={index}>{revealed(part.text)}</Part>
      })}
    </code>
  )
}
