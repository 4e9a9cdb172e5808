import './exact-text.css'
import { Fragment, type ReactNode } from 'react'
import { revealHidden } from './hidden-characters'
import { markedParts, type Span } from './marked-parts'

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

/** Text that the user is asked to vouch for: nothing in it can hide or be reordered. */
export function ExactText({ text, marks = [] }: { text: string; marks?: readonly Span[] }): ReactNode {
  return (
    <code className="exact-text">
      {markedParts(text, marks).map((part, index) => {
        const Part = part.marked ? 'mark' : Fragment
        return <Part key={index}>{revealed(part.text)}</Part>
      })}
    </code>
  )
}
