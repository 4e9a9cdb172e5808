import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { formatAgo, formatElapsed } from './format'

/** The time, renewed at an interval for as long as the caller is mounted. `null` stops it. */
export function useNow(intervalMs: number | null): number {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    if (intervalMs === null) return undefined
    const timer = setInterval(() => setNow(Date.now()), intervalMs)
    return () => clearInterval(timer)
  }, [intervalMs])
  return now
}

export function Elapsed({ since }: { since: number }): ReactNode {
  return <span className="figures">{formatElapsed(useNow(500) - since)}</span>
}

export function Ago({ at }: { at: number }): ReactNode {
  const { t, i18n } = useTranslation()
  return formatAgo(at, useNow(30_000), i18n.language) ?? t('time.justNow')
}

export function Duration({ ms }: { ms: number }): ReactNode {
  const { t } = useTranslation()
  return ms < 60_000 ? t('time.seconds', { value: Math.max(0.1, ms / 1000).toFixed(1) }) : formatElapsed(ms)
}
