import type { ReactNode } from 'react'

export function LineCounts({ added, removed }: { added: number; removed: number }): ReactNode {
  return (
    <span className="figures">
      {added > 0 && <span className="good">+{added}</span>}{' '}
      {removed > 0 && <span className="bad">−{removed}</span>}
    </span>
  )
}
