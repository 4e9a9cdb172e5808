import './placeholder.css'
import type { LucideIcon } from 'lucide-react'
import type { ReactNode } from 'react'

interface PlaceholderProps {
  icon: LucideIcon
  title: string
  children: ReactNode
}

/** Fills a pane that has nothing to show, and says what to do next. */
export function Placeholder({ icon: Icon, title, children }: PlaceholderProps): ReactNode {
  return (
    <div className="placeholder">
      <Icon size={26} strokeWidth={1.5} aria-hidden />
      <h2>{title}</h2>
      {children}
    </div>
  )
}
