import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useNow } from './clock'
import { formatAgo, formatElapsed } from './time-format'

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
