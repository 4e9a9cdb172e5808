// Rows come, go and change group by themselves. A click or key that was meant for one row must not reach another.
import { type KeyboardEvent, type RefObject, useEffect } from 'react'

const ROW = '[data-session]'
const CONTROL = 'button, a, input, textarea, label'
/** A control that has just appeared or moved takes no click for this long. */
const SETTLING_MS = 500

function listRows(list: HTMLElement): HTMLElement[] {
  return [...list.querySelectorAll<HTMLElement>(ROW)]
}

/** Returns a function that marks the controls which have appeared or moved since its last call. */
function trackControls(list: HTMLElement): () => void {
  const known = new WeakMap<Element, { place: string; timer?: number }>()
  let isFirst = true
  return () => {
    const origin = list.getBoundingClientRect()
    for (const control of list.querySelectorAll<HTMLElement>(CONTROL)) {
      const { top, left } = control.getBoundingClientRect()
      const place = `${Math.round(top - origin.top)} ${Math.round(left - origin.left)}`
      const before = known.get(control)
      if (before?.place === place) continue
      clearTimeout(before?.timer)
      if (!isFirst) control.dataset.settling = ''
      known.set(control, {
        place,
        timer: window.setTimeout(() => delete control.dataset.settling, SETTLING_MS),
      })
    }
    isFirst = false
  }
}

/** When the focused control goes, the focus moves to its row, or else to `fallback`. It never lands on a button. */
export function useSteadyRows(
  list: RefObject<HTMLElement | null>,
  fallback: RefObject<HTMLElement | null>,
): void {
  useEffect(() => {
    const element = list.current
    if (!element) return undefined
    const markMoved = trackControls(element)
    let focused: string | undefined
    const remember = ({ target }: FocusEvent): void => {
      focused = target instanceof Element ? target.closest<HTMLElement>(ROW)?.dataset.session : undefined
    }
    const update = (): void => {
      markMoved()
      if (document.activeElement !== document.body) return
      const row = listRows(element).find(({ dataset }) => dataset.session === focused)
      ;(row ?? fallback.current)?.focus({ preventScroll: true })
    }
    const changes = new MutationObserver(update)
    const sizes = new ResizeObserver(markMoved)
    update()
    changes.observe(element, { childList: true, subtree: true })
    sizes.observe(element)
    document.addEventListener('focusin', remember)
    return () => {
      changes.disconnect()
      sizes.disconnect()
      document.removeEventListener('focusin', remember)
    }
  }, [list, fallback])
}

/** The arrows, Home and End go from row to row, except inside a field or a dialog. */
export function moveBetweenRows(event: KeyboardEvent<HTMLElement>): void {
  const { target, currentTarget, key } = event
  if (!(target instanceof Element) || target.closest('textarea, input, [role=dialog]')) return
  const rows = listRows(currentTarget)
  const index = rows.findIndex((row) => row.contains(target))
  const next = { ArrowDown: index + 1, ArrowUp: Math.max(0, index - 1), Home: 0, End: rows.length - 1 }[key]
  if (next === undefined) return
  event.preventDefault()
  rows[next]?.focus()
}
