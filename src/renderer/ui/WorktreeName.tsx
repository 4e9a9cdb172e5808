import './worktree-name.css'
import type { ReactNode } from 'react'

/** Attempts at one task differ only in their last number, so a name that is cut short keeps it. */
export function WorktreeName({ name }: { name: string }): ReactNode {
  const number = /-\d+$/.exec(name)?.[0] ?? ''
  return (
    <code className="worktree-name" title={name}>
      <span className="truncate">{name.slice(0, name.length - number.length)}</span>
      {number}
    </code>
  )
}
