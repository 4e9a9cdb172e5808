import { isPaneOpen, togglePane, usePanes } from './panes'

function showPanel(): void {
  if (!isPaneOpen(usePanes.getState(), 'panel')) togglePane('panel')
}

export const reviewTurn: (turn?: string) => void = showPanel
export const openFile: (path: string, line?: number) => void = showPanel
