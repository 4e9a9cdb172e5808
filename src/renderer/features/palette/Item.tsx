import { Command } from 'cmdk'
import type { ReactNode } from 'react'
import { closeOverlay } from '../../state/core/view'

interface ItemProps {
  id: string
  /** What a search is matched against. */
  words: string[]
  run: () => void
  children: ReactNode
}

export function Item({ id, words, run, children }: ItemProps): ReactNode {
  return (
    <Command.Item
      className="menu-item"
      value={id}
      keywords={words}
      onSelect={() => {
        closeOverlay()
        run()
      }}
    >
      {children}
    </Command.Item>
  )
}
