import './output.css'
import type { ReactNode } from 'react'

/** Plain text in a box of limited height. `tail` starts at the end and stays there as text arrives. */
export function Output({ text, tail = false }: { text: string; tail?: boolean }): ReactNode {
  return (
    <div className={tail ? 'output output-tail' : 'output'} tabIndex={0}>
      <pre>{text.trimEnd()}</pre>
    </div>
  )
}
