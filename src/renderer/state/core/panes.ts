import { create } from 'zustand'
import { persist } from 'zustand/middleware'

export type Pane = 'sidebar' | 'panel'

interface Panes {
  open: Record<Pane, boolean>
  widths: Record<Pane, number>
  narrow: boolean
  /** A narrow window starts without the panel, whatever was chosen in a wide one. */
  panelOpenWhileNarrow: boolean
}

const narrowWindow = matchMedia('(max-width: 1149px)')

export const usePanes = create<Panes>()(
  persist(
    (): Panes => ({
      open: { sidebar: true, panel: true },
      widths: { sidebar: 248, panel: 440 },
      narrow: narrowWindow.matches,
      panelOpenWhileNarrow: false,
    }),
    { name: 'panes', partialize: ({ open, widths }) => ({ open, widths }) },
  ),
)

narrowWindow.addEventListener('change', ({ matches }) =>
  usePanes.setState({ narrow: matches, panelOpenWhileNarrow: false }),
)

export function isPaneOpen(panes: Panes, pane: Pane): boolean {
  return pane === 'panel' && panes.narrow ? panes.panelOpenWhileNarrow : panes.open[pane]
}

function setPaneOpen(pane: Pane, value: boolean): void {
  usePanes.setState(({ open, narrow }) =>
    pane === 'panel' && narrow ? { panelOpenWhileNarrow: value } : { open: { ...open, [pane]: value } },
  )
}

export function togglePane(pane: Pane): void {
  setPaneOpen(pane, !isPaneOpen(usePanes.getState(), pane))
}

export function setPaneWidth(pane: Pane, width: number): void {
  usePanes.setState(({ widths }) => ({ widths: { ...widths, [pane]: width } }))
}
