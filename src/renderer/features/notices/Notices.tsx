import './notices.css'
import { CircleAlert, CircleCheck, X } from 'lucide-react'
import { type ReactNode, useEffect } from 'react'
import { useTranslation } from 'react-i18next'
import type { Notice } from '#contract/app-state'
import { dismissNotice, useApp } from '../../state/core/app-state'
import { dismissAddedFolder, usePermissions } from '../../state/core/permissions'
import { dismissRefusal, useRefusals } from '../../state/core/refusals'
import { IconButton } from '../../ui/Button'
import { RefusalText } from '../../ui/RefusalText'

const CONFIRMATION_MS = 8000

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

function AddedFolder(): ReactNode {
  const { t } = useTranslation()
  const path = usePermissions((permissions) => permissions.addedFolder)
  useEffect(() => {
    if (path === null) return undefined
    const timer = setTimeout(dismissAddedFolder, CONFIRMATION_MS)
    return () => clearTimeout(timer)
  }, [path])
  if (path === null) return null
  return (
    <div className="notice" role="status">
      <CircleCheck className="good" size={16} aria-hidden />
      <p>
        {t('folders.added')} <code className="detail">{path}</code>
      </p>
      <IconButton icon={X} label={t('common.dismiss')} onClick={dismissAddedFolder} />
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
      <AddedFolder />
    </div>
  )
}
