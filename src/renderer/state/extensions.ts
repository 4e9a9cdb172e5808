import { create } from 'zustand'

const useVersions = create<Record<string, number | undefined>>(() => ({}))

export function receiveExtensionsChanged(root: string): void {
  useVersions.setState((versions) => ({ [root]: (versions[root] ?? 0) + 1 }))
}

/** Rises whenever a project's extensions, or their state, may have changed. For `useQuery`. */
export function useExtensionsVersion(root: string): number {
  return useVersions((versions) => versions[root] ?? 0)
}
