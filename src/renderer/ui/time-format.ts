const MINUTE = 60_000
const HOUR = 60 * MINUTE
const DAY = 24 * HOUR

/** `0:14`, `12:03` or `1:02:03`. */
export function formatElapsed(ms: number): string {
  const total = Math.max(0, Math.floor(ms / 1000))
  const pad = (value: number): string => String(value).padStart(2, '0')
  const [hours, minutes, seconds] = [Math.floor(total / 3600), Math.floor(total / 60) % 60, total % 60]
  return hours > 0 ? `${hours}:${pad(minutes)}:${pad(seconds)}` : `${minutes}:${pad(seconds)}`
}

/** `null` within the first minute, for which `Intl` has no natural wording. */
export function formatAgo(at: number, now: number, locale: string): string | null {
  const age = now - at
  if (age < MINUTE) return null
  if (age >= 7 * DAY) return new Date(at).toLocaleDateString(locale, { dateStyle: 'medium' })

  const relative = new Intl.RelativeTimeFormat(locale, { numeric: 'auto', style: 'short' })
  if (age < HOUR) return relative.format(-Math.floor(age / MINUTE), 'minute')
  if (age < DAY) return relative.format(-Math.floor(age / HOUR), 'hour')
  const midnight = (time: number): number => new Date(time).setHours(0, 0, 0, 0)
  return relative.format(Math.round((midnight(at) - midnight(now)) / DAY), 'day')
}
