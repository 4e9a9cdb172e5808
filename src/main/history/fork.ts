import type { Entry } from '#contract/entries'
import { CommandError } from '#contract/errors'
import { movedInto } from '../system/fs/paths'
import { currentPath } from './queries'

/** The conversation as it was before a rewind, or `null` where the log has no such rewind. */
export function findRewoundPath(entries: readonly Entry[], restore: string): Entry[] | null {
  const position = entries.findIndex((entry) => entry.type === 'restore' && entry.id === restore)
  return position < 0 ? null : currentPath(entries.slice(0, position + 1)).slice(0, -1)
}

/**
 * What a fork copies. From a message of the user's, that is all before it, so that it can be asked anew.
 * From a reply, it is all up to that reply and the results of its calls.
 */
export function forkedPath(path: readonly Entry[], messageId: string | undefined): readonly Entry[] {
  if (messageId === undefined) return path
  const isMessage = (entry: Entry): boolean => entry.type === 'user' || entry.type === 'assistant'
  const position = path.findIndex((entry) => entry.id === messageId && isMessage(entry))
  if (position === -1) throw new CommandError('bad-request', `no message ${messageId}`)
  if (path[position]?.type === 'user') return path.slice(0, position)

  const next = path.findIndex((entry, at) => at > position && isMessage(entry))
  return next === -1 ? path : path.slice(0, next)
}

/** For a fork that works in another checkout. Its undo must reach that one's files and never the original's. */
export function movedPath(entries: readonly Entry[], from: string, to: string): Entry[] {
  const moved = (file: string): string => movedInto(to, from, file)
  const at = <Item extends { path?: string }>(item: Item): Item =>
    item.path === undefined ? item : { ...item, path: moved(item.path) }
  return entries.map((entry): Entry => {
    switch (entry.type) {
      case 'system':
        return { ...entry, text: entry.text.replaceAll(from, () => to) }
      case 'context':
        return entry.seen ? { ...entry, seen: at(entry.seen) } : entry
      case 'result':
        return entry.seen ? { ...entry, seen: at(entry.seen), alsoSeen: entry.alsoSeen?.map(at) } : entry
      case 'changes':
        return { ...entry, files: entry.files.map(at), gaps: entry.gaps.map(at) }
      case 'restore':
        return { ...entry, units: entry.units.map((unit) => ({ ...unit, files: unit.files.map(at) })) }
      case 'restore-end':
        return { ...entry, skipped: entry.skipped.map(moved) }
      default:
        return entry
    }
  })
}
