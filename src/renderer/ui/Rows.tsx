import './rows.css'
import { type ComponentProps, type KeyboardEvent, type ReactNode, useEffect, useId, useRef } from 'react'
import { Virtualizer, type VirtualizerHandle } from 'virtua'

const ROW_HEIGHT = 28
const PAGE_ROWS = 10

interface RowsProps<Item> {
  role: 'listbox' | 'tree'
  label: string
  className: string
  items: Item[]
  /** The row that the keys act on, or -1. */
  active: number
  onMove: (item: Item) => void
  /** Keys other than those that move. */
  onKeyDown?: (event: KeyboardEvent) => void
  /** A row's content and attributes. */
  row: (item: Item, index: number) => ComponentProps<'div'>
}

/** A long list with one tab stop. Rows out of view are not drawn, so the focus stays on the list itself. */
export function Rows<Item>(props: RowsProps<Item>): ReactNode {
  const { role, label, className, items, active, onMove, row } = props
  const id = useId()
  const list = useRef<VirtualizerHandle>(null)
  useEffect(() => {
    if (active >= 0) list.current?.scrollToIndex(active, { align: 'nearest' })
  }, [active])

  function onKeyDown(event: KeyboardEvent): void {
    const steps: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: PAGE_ROWS,
      PageUp: -PAGE_ROWS,
      Home: -Infinity,
      End: Infinity,
    }
    const step = steps[event.key]
    if (step === undefined) return props.onKeyDown?.(event)
    event.preventDefault()
    const item = items[Math.max(0, Math.min(items.length - 1, active + step))]
    if (item !== undefined) onMove(item)
  }

  return (
    <div
      className={`rows ${className}`}
      role={role}
      aria-label={label}
      aria-activedescendant={active >= 0 ? `${id}-${active}` : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <Virtualizer ref={list} data={items} itemSize={ROW_HEIGHT} keepMounted={active >= 0 ? [active] : []}>
        {(item, index) => (
          <div
            key={index}
            id={`${id}-${index}`}
            className={index === active ? 'row row-active' : 'row'}
            role={role === 'tree' ? 'treeitem' : 'option'}
            {...row(item, index)}
          />
        )}
      </Virtualizer>
    </div>
  )
}
