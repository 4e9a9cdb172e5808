import './fold.css'
import { ChevronRight } from 'lucide-react'
import type { ReactNode } from 'react'

interface FoldProps {
  open: boolean
  onToggle: (open: boolean) => void
  summary: ReactNode
  /** Sits at the right end of the line. */
  aside?: ReactNode
  /** Mounted only while open, so it may load what it shows. */
  children: ReactNode
}

export function Fold({ open, onToggle, summary, aside, children }: FoldProps): ReactNode {
  return (
    <details className="fold" open={open}>
      <summary
        onClick={(event) => {
          event.preventDefault()
          onToggle(!open)
        }}
      >
        <ChevronRight className="fold-arrow" size={13} aria-hidden />
        {summary} {aside && <span className="fold-aside">{aside}</span>}
      </summary>
      {open && <div className="fold-body">{children}</div>}
    </details>
  )
}
