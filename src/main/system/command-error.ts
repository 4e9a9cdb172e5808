import { z } from 'zod'
import { CommandError, errorMessage, TurnError } from '#contract/errors'

export function parseInput<Value>(schema: z.ZodType<Value>, input: unknown): Value {
  const parsed = schema.safeParse(input)
  if (!parsed.success) throw new CommandError('bad-request', z.prettifyError(parsed.error))
  return parsed.data
}

/** Any error in the form that clients can word for the user. */
export function toCommandError(error: unknown): CommandError {
  const known = toDiskError(error) ?? error
  if (known instanceof CommandError) return known
  const failureKind = error instanceof TurnError ? error.failure.kind : undefined
  return new CommandError('internal', errorMessage(error), failureKind)
}

/** `null` unless a disk is full or a place is read-only. The message is tested, since wrapping an error loses its code. */
export function toDiskError(error: unknown): CommandError | null {
  if (error instanceof CommandError && error.code !== 'internal') return null
  const detail = error instanceof CommandError ? error.detail : errorMessage(error)
  if (/^(ENOSPC|EDQUOT):/.test(detail)) return new CommandError('disk-full', detail)
  return /^(EROFS|EACCES|EPERM):/.test(detail) ? new CommandError('no-access', detail) : null
}
