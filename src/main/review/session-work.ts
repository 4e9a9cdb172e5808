import type { Entry } from '#contract/entries'
import { isFolderOnly, type Transition } from '#contract/journal'
import { listRestores } from '../history/journal'
import { type TimedChange, timedJournal, type Write } from './authors'

/** What an undo, redo or revert wrote to one file. */
interface RestoreWrite extends Transition {
  entry: string
  at: number
  session: string
  /** The ids of the changes that it took out of force or put back. */
  concerns: string[]
}

/** What another session has done to files. */
export interface SessionWork {
  changes: TimedChange[]
  restores: RestoreWrite[]
}

export function workOf(entries: readonly Entry[], session: string): SessionWork {
  const restores = listRestores(entries).flatMap(({ intent, end }) => {
    const skipped = new Set(end.skipped)
    return (end.interrupted ? [] : intent.units).flatMap(({ files, reverts, reinstates }) => {
      const shared = { entry: intent.id, at: end.at, session, concerns: [...reverts, ...reinstates] }
      return files
        .filter((file) => !skipped.has(file.path) && !isFolderOnly(file))
        .map((file) => ({ ...file, ...shared }))
    })
  })
  return { changes: timedJournal(entries, session), restores }
}

/** What of others' work is news to a session. A fork's log repeats the entries of its original. */
export function newsIn(
  work: readonly SessionWork[],
  entries: readonly Entry[],
  journal: readonly TimedChange[],
): Write[] {
  const known = new Set(
    entries.filter(({ type }) => type === 'changes' || type === 'restore').map(({ id }) => id),
  )
  const own = new Set(journal.map(({ id }) => id))
  // An undo of changes that only its own session has cancels out with them.
  const counts = ({ concerns }: RestoreWrite): boolean =>
    concerns.length === 0 || concerns.some((id) => own.has(id))
  return work
    .flatMap(({ changes, restores }) => [
      ...changes.filter(({ reverted }) => !reverted),
      ...restores.filter(counts),
    ])
    .filter(({ entry }) => !known.has(entry))
}
