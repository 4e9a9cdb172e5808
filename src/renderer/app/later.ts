import { create } from 'zustand'
import type * as parts from './later-parts'

/**
 * What typing does not need is most of the page's code, so it loads after the first frame. Not with `lazy`:
 * React holds back what has been suspended for up to 300 ms.
 */
export const useLater = create<typeof parts | null>(() => null)

export async function loadLater(): Promise<void> {
  useLater.setState(await import('./later-parts'), true)
}
