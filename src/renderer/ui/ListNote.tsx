import './menu.css'
import type { ReactNode } from 'react'

/** Words in a list of choices. A screen reader passes over anything there that is not an option. */
export function ListNote({ children }: { children: ReactNode }): ReactNode {
  return (
    <div className="menu-note" role="option" aria-selected={false} aria-disabled>
      {children}
    </div>
  )
}
