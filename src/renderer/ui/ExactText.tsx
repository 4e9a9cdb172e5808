import './exact-text.css'
import type { ReactNode } from 'react'
import { revealHidden } from './hidden-characters'

/** Text that the user is asked to vouch for: nothing in it can hide or be reordered. */
export function ExactText({ text }: { text: string }): ReactNode {
  return (
    <code className="exact-text">
      {revealHidden(text).map((stretch, index) =>
        stretch.hidden ? <mark key={index}>{stretch.text}</mark> : stretch.text,
      )}
    </code>
  )
}
