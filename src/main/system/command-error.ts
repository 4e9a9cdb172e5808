import { CommandError, errorMessage } from '#contract/errors'
import { toDiskError } from './fs/disk-error'

/** Any error in the form that clients can word for the user. */
export function toCommandError(error: unknown): CommandError {
  return (
    toDiskError(error) ??
    (error instanceof CommandError ? error : new CommandError('internal', errorMessage(error)))
  )
}
