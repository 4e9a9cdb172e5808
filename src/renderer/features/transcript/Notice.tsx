import { Import, Webhook } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { COPIED_NOTICE } from '#contract/history'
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
  return (
    <div className="hook-notice">
      <p className="small-print muted">
        <Webhook size={13} aria-hidden />{' '}
        {source.startsWith('/') ? source : t('hooks.notice', { event: source })}
      </p>
      <Output tail text={text} />
    </div>
  )
}
