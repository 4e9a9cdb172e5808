import { create } from 'zustand'
import { type Reply, request } from '../core/bridge'
import { rereadDisk, useDiskReading } from './disk'
import { perform } from '../core/refusals'
import type { SessionRef } from '../session/sessions'

interface Choice {
  encoding: string
  /** It has been saved as the project's `files.encoding`. */
  isSaved: boolean
}

/** What the user has picked in the editor, by project and path. */
const useChoices = create<Record<string, Choice>>(() => ({}))

function choiceKey(root: string, path: string): string {
  return `${root}\0${path}`
}

export function useChosenEncoding(root: string, path: string): Choice | undefined {
  return useChoices((choices) => choices[choiceKey(root, path)])
}

export function chooseEncoding(root: string, path: string, encoding: string): void {
  useChoices.setState({ [choiceKey(root, path)]: { encoding, isSaved: false } })
  rereadDisk()
}

export async function saveEncoding(root: string, path: string, encoding: string): Promise<void> {
  if (!(await perform('files.setEncoding', { root, encoding })).ok) return
  useChoices.setState({ [choiceKey(root, path)]: { encoding, isSaved: true } })
}

/** A file in the encoding that was picked for it. The old text stays until the new one has come. */
export function useFileContent(
  session: SessionRef,
  path: string,
): { reply: Reply<'files.read'> | null; version: number } {
  const key = JSON.stringify([session, path])
  const reading = useDiskReading(key, () => {
    const encoding = useChoices.getState()[choiceKey(session.root, path)]?.encoding
    return request('files.read', { ...session, path, encoding })
  })
  return reading?.key === key
    ? { reply: reading.value, version: reading.version }
    : { reply: null, version: 0 }
}
