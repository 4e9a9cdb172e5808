import type { EntryOf } from '#contract/entries'
import type { RestoreReport } from '#contract/restores'

const MAX_NAMED_FILES = 40

function named(paths: readonly string[]): string {
  const more = paths.length - MAX_NAMED_FILES
  return [...paths.slice(0, MAX_NAMED_FILES), ...(more > 0 ? [`and ${more} more`] : [])].join(', ')
}

export function restoredFilesText({ restored, index, kept }: RestoreReport): string {
  return [
    restored.length > 0
      ? `Restored: ${named(restored)}. Read them again before you edit them.`
      : 'No file was changed.',
    ...(index ? [`Restored in the git index: ${named(index)}.`] : []),
    ...(kept.length > 0
      ? [`Left as they were: ${named(kept.map(({ path, reason }) => `${path} (${reason})`))}.`]
      : []),
  ].join('\n')
}

/** What the model has to know after a restore, or `null` when the files match the conversation that it sees. */
export function restoreNote(end: EntryOf<'restore-end'>): string | null {
  if (end.interrupted) return 'An undo was interrupted half way. Read any file again before you rely on it.'
  if (end.conversation) {
    return end.action === 'redo' || (end.restored.length > 0 && end.kept.length === 0)
      ? null
      : 'The user went back to this point of the conversation. Files may still hold later changes, so read them again.'
  }
  if (end.restored.length === 0 && !end.index) return null
  const event =
    end.action === 'redo'
      ? 'The user took back an earlier undo.'
      : 'The user had changes of yours undone (reverted). Do not make them again unless asked.'
  return `${event}\n${restoredFilesText(end)}`
}
