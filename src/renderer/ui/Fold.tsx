import './fold.css'
import { ChevronRight } from 'lucide-react'
import { type ReactNode, useId } from 'react'

interface FoldProps {
  open: boolean
  onToggle: (open: boolean) => void
  summary: ReactNode
  /** Sits at the right end of the line. */
  aside?: ReactNode
  /** Mounted only while open, so it may load what it shows. */
  children: ReactNode
}

/** Not a `details` element, whose summary may not hold links. */
export function Fold({ open, onToggle, summary, aside, children }: FoldProps): ReactNode {
  const id = useId()
  return (
    <div className="fold">
      <div id={id} className="fold-line" data-open={open} onClick={() => onToggle(!open)}>
        <button type="button" className="fold-arrow" aria-expanded={open} aria-labelledby={id}>
          <ChevronRight size={13} aria-hidden />
        </button>
        {summary} {aside && <span className="fold-aside">{aside}</span>}
      </div>
      {open && <div className="fold-body">{children}</div>}
    </div>
  )
}
