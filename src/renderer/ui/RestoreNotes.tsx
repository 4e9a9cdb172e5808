import './restore.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { RestorePreview } from '#contract/restores'
import { GapList } from './GapList'

/** What a restore cannot do, said where the user decides on it. */
export function RestoreNotes({ preview }: { preview: RestorePreview }): ReactNode {
  const { t } = useTranslation()
  const { gaps, headMoved, ranCommands } = preview
  return (
    <>
      {preview.skipsTurns && <p className="restore-warning">{t('rewind.skipsTurns')}</p>}
      {headMoved && <p className="restore-warning">{t('rewind.headMoved')}</p>}
      {gaps.length > 0 && <GapList gaps={gaps} />}
      {ranCommands && <p className="restore-note">{t('rewind.commandLimits')}</p>}
    </>
  )
}
