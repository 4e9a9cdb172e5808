import { create } from 'zustand'

/** A row, and how far into it the top of the view is. Pixels alone drift as rows are measured. */
export interface ReadingPosition {
  index: number
  offset: number
}

/** By session id. A session without one follows its latest row. */
export const readingPositions = new Map<string, ReadingPosition>()

/** Kept out of the rows themselves, which are unmounted when they scroll out of view. */
const useFolds = create<Record<string, boolean>>(() => ({}))

export function useFold(
  key: string,
  openByDefault = false,
): { open: boolean; onToggle: (open: boolean) => void } {
  const open = useFolds((folds) => folds[key] ?? openByDefault)
  return { open, onToggle: (value) => useFolds.setState({ [key]: value }) }
}

export function openFold(key: string): void {
  useFolds.setState({ [key]: true })
}

/** Hands a fold's state to the row that takes over its content. */
export function moveFold(from: string, to: string): void {
  if (useFolds.getState()[from]) useFolds.setState({ [from]: false, [to]: true })
}
