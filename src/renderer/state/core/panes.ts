import { create } from 'zustand'
import { persist } from 'zustand/middleware'

export type Pane = 'sidebar' | 'panel'

interface Panes {
  open: Record<Pane, boolean>
  widths: Record<Pane, number>
  narrow: boolean
  /** A narrow window starts without the panel, whatever was chosen in a wide one. */
  panelOpenWhileNarrow: boolean
  /** While the preview is on screen, it takes all the room that the conversation can spare. */
  wantsWide: boolean
  showsPreview: boolean
}

const narrowWindow = matchMedia('(max-width: 1149px)')

export const usePanes = create<Panes>()(
  persist(
    (): Panes => ({
      open: { sidebar: true, panel: true },
      widths: { sidebar: 248, panel: 440 },
      narrow: narrowWindow.matches,
      panelOpenWhileNarrow: false,
      wantsWide: false,
      showsPreview: false,
    }),
    { name: 'panes', partialize: ({ open, widths, wantsWide }) => ({ open, widths, wantsWide }) },
  ),
)

narrowWindow.addEventListener('change', ({ matches }) =>
  usePanes.setState({ narrow: matches, panelOpenWhileNarrow: false }),
)

export function isWide({ wantsWide, showsPreview }: Panes): boolean {
  return wantsWide && showsPreview
}

export function isPaneOpen(panes: Panes, pane: Pane): boolean {
  if (pane === 'sidebar' && isWide(panes)) return false
  return pane === 'panel' && panes.narrow ? panes.panelOpenWhileNarrow : panes.open[pane]
}

export function togglePane(pane: Pane): void {
  if (pane === 'sidebar' && isWide(usePanes.getState()))
    return void usePanes.setState(({ open }) => ({ wantsWide: false, open: { ...open, sidebar: true } }))
  usePanes.setState(({ open, narrow, panelOpenWhileNarrow }) =>
    pane === 'panel' && narrow
      ? { panelOpenWhileNarrow: !panelOpenWhileNarrow }
      : { open: { ...open, [pane]: !open[pane] } },
  )
}

export function setPaneWidth(pane: Pane, width: number): void {
  usePanes.setState(({ widths }) => ({ widths: { ...widths, [pane]: width } }))
}
