import { messageOf, Refusal } from '#contract/problems'

/** `null` unless a disk is full or a place is read-only. By the message, since that outlives rewrapping. */
export function diskRefusalOf(error: unknown): Refusal | null {
  if (error instanceof Refusal && error.code !== 'internal') return null
  const detail = error instanceof Refusal ? error.detail : messageOf(error)
  if (/^(ENOSPC|EDQUOT):/.test(detail)) return new Refusal('disk-full', detail)
  return /^(EROFS|EACCES|EPERM):/.test(detail) ? new Refusal('no-access', detail) : null
}
