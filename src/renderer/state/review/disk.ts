import { useEffect, useEffectEvent, useState } from 'react'
import { create } from 'zustand'
import type { CommandInput, PageCommandName } from '#contract/commands'
import { type Reply, request } from '../core/bridge'

/** Most readings are quicker, and must not make the panel flicker. */
const NOTICEABLE_MS = 300

interface Disk {
  /** Rises whenever files may have changed. */
  version: number
  /** False where the project on screen is not all watched. */
  isComplete: boolean
}

export const useDisk = create<Disk>(() => ({ version: 0, isComplete: true }))

/** Has all that shows files read them again, and gives the version that will be read. */
export function rereadDisk(): number {
  useDisk.setState(({ version }) => ({ version: version + 1 }))
  return useDisk.getState().version
}

export function receiveFilesChanged(isComplete: boolean): void {
  useDisk.setState({ isComplete })
  rereadDisk()
}

type Screen = CommandInput<'files.watch'>

/** Main keeps one watch for each project, so what the parts of the window need is sent together. */
const screens = new Set<{ screen: Screen }>()

async function sendWatch(root: string): Promise<void> {
  const shown = [...screens].flatMap(({ screen }) => (screen.root === root ? screen : []))
  if (shown.length === 0) {
    useDisk.setState({ isComplete: true })
    await request('files.unwatch', { root })
    return
  }
  const reply = await request('files.watch', {
    root,
    files: shown.flatMap(({ files }) => files),
    folders: shown.flatMap(({ folders }) => folders),
    repository: shown.some(({ repository }) => repository),
  })
  if (!reply.ok) useDisk.setState({ isComplete: false })
}

/** Has main watch the files until the returned function is called. */
export function watchFiles(screen: Screen): () => void {
  const watch = { screen }
  screens.add(watch)
  void sendWatch(screen.root)
  return () => {
    screens.delete(watch)
    // A watch that replaces this one keeps the folders that both need.
    queueMicrotask(() => void sendWatch(screen.root))
  }
}

/** Watches what a panel shows, for as long as it is mounted. Returns whether changes to it may be missed. */
export function useWatch(screen: Screen): boolean {
  const key = JSON.stringify(screen)
  const watch = useEffectEvent(() => watchFiles(screen))
  useEffect(() => watch(), [key])
  // The panel's own files are watched first, so a limit that the rest of the project reaches is not its concern.
  return useDisk(
    ({ isComplete }) =>
      !isComplete && (screen.repository || ![...screens].some((other) => other.screen.repository)),
  )
}

export interface Reading<Value> {
  key: string
  value: Value
  /** The disk's version when the reading began. */
  version: number
}

/**
 * The latest result of `read`, which runs again for a new key and after each change on disk. Changes
 * during a reading wait for its end, so a busy folder neither piles readings up nor starves them.
 */
export function useDiskReading<Value>(key: string | null, read: () => Promise<Value>): Reading<Value> | null {
  const [reading, setReading] = useState<Reading<Value> | null>(null)
  const start = useEffectEvent(read)

  useEffect(() => {
    if (key === null) return undefined
    let isCurrent = true
    let isBusy = false
    let version = -1
    const catchUp = async (): Promise<void> => {
      if (isBusy || !isCurrent || version === useDisk.getState().version) return
      isBusy = true
      version = useDisk.getState().version
      const value = await start()
      isBusy = false
      if (isCurrent) setReading({ key, value, version })
      await catchUp()
    }
    void catchUp()
    const unsubscribe = useDisk.subscribe(() => void catchUp())
    return () => {
      isCurrent = false
      unsubscribe()
    }
  }, [key])

  return reading
}

/** Whether a reading of this version has been out of date for long enough to be worth saying. */
export function useIsOutdated(version: number): boolean {
  const isBehind = useDisk((disk) => disk.version > version)
  const [outdated, setOutdated] = useState<number | null>(null)
  useEffect(() => {
    if (!isBehind) return undefined
    const timer = setTimeout(() => setOutdated(version), NOTICEABLE_MS)
    return () => clearTimeout(timer)
  }, [isBehind, version])
  return isBehind && outdated === version
}

/** Like `useQuery`, for a command whose reply depends on the files. */
export function useDiskQuery<Name extends PageCommandName>(
  name: Name,
  input: CommandInput<Name>,
  isDue = true,
): { reply: Reply<Name> | null; version: number } {
  const key = `${name} ${JSON.stringify(input)}`
  const reading = useDiskReading(isDue ? key : null, () => request(name, input))
  return reading?.key === key
    ? { reply: reading.value, version: reading.version }
    : { reply: null, version: 0 }
}
