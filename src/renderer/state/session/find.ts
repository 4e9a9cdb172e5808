import { create } from 'zustand'

interface Find {
  /** The session whose conversation is being searched. */
  sessionId: string | null
  query: string
  /** Rises when the field is to take the focus again. */
  requests: number
}

export const useFind = create<Find>(() => ({ sessionId: null, query: '', requests: 0 }))

export function openFind(sessionId: string, query = useFind.getState().query): void {
  useFind.setState(({ requests }) => ({ sessionId, query, requests: requests + 1 }))
}

export function closeFind(): void {
  useFind.setState({ sessionId: null })
}
