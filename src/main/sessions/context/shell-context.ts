import type { Entry, EntryBody } from '#contract/entries'
import type { ShellState } from '../../workspace/jobs/shell-state'
import { changeEntry } from './turn-context'

/** Tells the model what its shell holds. That also corrects it after a restart, a rewind or a summary. */
export function shellContext(path: readonly Entry[], shell: ShellState): EntryBody[] {
  if (shell.isFresh)
    return changeEntry(
      path,
      'shell',
      '',
      'The shell is in the project root, with nothing exported or activated.',
    )
  const names = [...shell.carried.variables.keys()].sort().join(', ')
  const variables = `Earlier commands changed these variables: ${names}. Programs that only read, such as ls or git status, may run without them.`
  const text = `The shell is in ${shell.folder}. File tools still start at the project root.${names && ` ${variables}`}`
  return changeEntry(path, 'shell', text, text)
}
