import { stat } from 'node:fs/promises'
import path from 'node:path'
import type { Entry } from '#contract/entries'
import { type FileChange, hashIn, isSameState, type Transition } from '#contract/journal'
import { isInside } from '../system/fs/paths'
import type { StoragePaths } from '../system/storage/paths'
import type { Needs } from '../system/storage/store-sweep'
import { loggedUnlessMissing } from '../system/log'
import { isSessionLocked } from './session-lock'
import { buildJournal, mapTurns } from './journal'
import { LOG_SUFFIX, readLog } from './log-format'
import { isTurnOpen } from './recovery'
import { listData } from './stored-data'

function hashesIn(changes: readonly Transition[]): string[] {
  return changes.flatMap(({ before, after }) =>
    [hashIn(before), hashIn(after)].filter((hash) => hash !== undefined),
  )
}

/** Undo takes such a pair as one change, and does not read the version between the two. */
function continues(earlier: FileChange, later: FileChange): boolean {
  const isEdit = earlier.before !== null && later.after !== null
  return isEdit && earlier.uncertain === later.uncertain && isSameState(earlier.after, later.before)
}

/** The versions that an undo of each whole turn reads. */
function turnEnds(entries: readonly Entry[]): string[] {
  const joined: FileChange[] = []
  const latest = new Map<string, FileChange>()
  for (const change of buildJournal(entries)) {
    const key = `${change.turn} ${change.reverted} ${change.path}`
    const earlier = latest.get(key)
    if (earlier && continues(earlier, change)) earlier.after = change.after
    else {
      latest.set(key, change)
      joined.push(change)
    }
  }
  return hashesIn(joined)
}

function writtenBy(entry: Entry): Transition[] {
  if (entry.type === 'restore') return entry.units.flatMap((unit) => unit.files)
  return entry.type === 'changes' ? entry.files : []
}

/** Reads the logs of all projects that were written after `since`, to learn which versions undo needs. */
export async function findUndoNeeds(
  storage: StoragePaths,
  since: number,
  signal: AbortSignal,
): Promise<Needs> {
  const needs: Needs = {
    logged: new Set(),
    forUndo: new Set(),
    kept: new Set(),
    isRunning: false,
    isCutOff: false,
  }
  const current = new Map<string, { at: number; hash: string | undefined }>()
  const busyRoots: string[] = []
  let newest = { at: 0, hashes: [] as string[] }

  for (const file of await listData('sessions', storage)) {
    signal.throwIfAborted()
    const log = await stat(file)
      .then(({ mtimeMs }) => (mtimeMs < since ? null : readLog(file, '')))
      .catch(loggedUnlessMissing('read a session log'))
    if (!log) continue
    const { entries } = log
    for (const hash of turnEnds(entries)) needs.forUndo.add(hash)
    for (const entry of entries) {
      const written = writtenBy(entry)
      for (const hash of hashesIn(written))
        (entry.type === 'restore' ? needs.forUndo : needs.logged).add(hash)
      for (const change of written) {
        if (entry.at >= (current.get(change.path)?.at ?? 0))
          current.set(change.path, { at: entry.at, hash: hashIn(change.after) })
      }
    }

    const turns = mapTurns(entries)
    const turnWith = (entry: Entry | undefined): Entry[] =>
      entries.filter(({ id }) => entry && turns.get(id) === turns.get(entry.id))
    const lastChange = entries.findLast(({ type }) => type === 'changes')
    if (lastChange && lastChange.at > newest.at)
      newest = { at: lastChange.at, hashes: turnEnds(turnWith(lastChange)) }

    if (!isTurnOpen(entries)) continue
    if (await isSessionLocked(storage.own('claims'), path.basename(file, LOG_SUFFIX))) {
      needs.isRunning = true
      busyRoots.push(log.header.cwd)
      for (const hash of hashesIn(turnWith(entries.at(-1)).flatMap(writtenBy))) needs.kept.add(hash)
    } else needs.isCutOff = true
  }

  for (const hash of newest.hashes) needs.kept.add(hash)
  // A running command's earlier versions come from these.
  for (const [file, { hash }] of current)
    if (hash && busyRoots.some((root) => isInside(root, file))) needs.kept.add(hash)
  return needs
}
