import { Import, TriangleAlert, Webhook } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { COPIED_NOTICE, DAMAGED_NOTICE } from '#contract/history'
import { Output } from '../../ui/Output'

/** What a hook, or a command that could not be run, has to say to the user. */
export function Notice({ source, text }: { source: string; text: string }): ReactNode {
  const { t } = useTranslation()
  if (source === COPIED_NOTICE)
    return (
      <p className="marker" title={text}>
        <Import size={13} aria-hidden />
        {t('history.copied')}
      </p>
    )
  const isDamage = source === DAMAGED_NOTICE
  const Icon = isDamage ? TriangleAlert : Webhook
  const label = source.startsWith('/') ? source : t('hooks.notice', { event: source })
  return (
    <div className="hook-notice">
      <p className="small-print muted">
        <Icon size={13} aria-hidden /> {isDamage ? t('history.damaged') : label}
      </p>
      <Output tail text={text} />
    </div>
  )
}
