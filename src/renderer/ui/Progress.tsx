import { Loader } from 'lucide-react'
import type { ReactNode } from 'react'

export function Progress({ text }: { text: string }): ReactNode {
  return (
    <p className="actions muted" role="status">
      <Loader className="spinner" size={13} aria-hidden />
      {text}
    </p>
  )
}
