import './notices.css'
import { CircleAlert, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Notice } from '#contract/app-state'
import { dismissNotice, useApp } from '../../state/app-state'
import { dismissRefusal, useRefusals } from '../../state/refusals'
import { IconButton } from '../../ui/Button'
import { RefusalText } from '../../ui/RefusalText'

function NoticeCard({ notice, onDismiss }: { notice: Notice; onDismiss: (id: string) => void }): ReactNode {
  const { t } = useTranslation()
  return (
    <div className="notice" role="alert">
      <CircleAlert className="bad" size={16} aria-hidden />
      <RefusalText refusal={notice} />
      <IconButton icon={X} label={t('common.dismiss')} onClick={() => onDismiss(notice.id)} />
    </div>
  )
}

export function Notices(): ReactNode {
  const notices = useApp((state) => state.notices)
  const refusals = useRefusals((state) => state.refusals)
  return (
    <div className="notices">
      {notices.map((notice) => (
        <NoticeCard key={notice.id} notice={notice} onDismiss={dismissNotice} />
      ))}
      {refusals.map((notice) => (
        <NoticeCard key={notice.id} notice={notice} onDismiss={dismissRefusal} />
      ))}
    </div>
  )
}
