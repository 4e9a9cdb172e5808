import { RequestError } from './request-error'

/** Each is about twice what the longest real reply needs. Only a reply that never ends reaches one. */
const LIMITS = { characters: 1_000_000, megabytes: 64, hours: 2 }

/** Throws when a reply has gone past its limit in that unit. */
export function checkReplyLimit(amount: number, unit: keyof typeof LIMITS): void {
  if (amount <= LIMITS[unit]) return
  const limit = `${LIMITS[unit].toLocaleString('en')} ${unit}`
  throw new RequestError('endless', `The reply was cut at the limit of ${limit}. None of it was kept or run.`)
}
