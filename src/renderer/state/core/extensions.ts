import { create } from 'zustand'
import { type Changer, useChanger } from './query'

const useVersions = create<Record<string, number | undefined>>(() => ({}))

export function receiveExtensionsChanged(root: string): void {
  useVersions.setState((versions) => ({ [root]: (versions[root] ?? 0) + 1 }))
}

/** Rises whenever a project's extensions, or their state, may have changed. For `useQuery`. */
export function useExtensionsVersion(root: string): number {
  return useVersions((versions) => versions[root] ?? 0)
}

/** The project's lists are read again after each command. */
export function useExtensionsChanger(root: string): Changer {
  return useChanger(() => receiveExtensionsChanged(root))
}
