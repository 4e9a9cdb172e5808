import { create } from 'zustand'

interface Confirmation {
  id: string
  text: string
  /** A path or a name, shown as code. */
  detail?: string
}

/** The toast that says what has just succeeded. A newer one takes its place. */
export const useConfirmation = create<Confirmation | null>(() => null)

export function showConfirmation(text: string, detail?: string): void {
  useConfirmation.setState({ id: crypto.randomUUID(), text, detail }, true)
}

export function dismissConfirmation(): void {
  useConfirmation.setState(null, true)
}
