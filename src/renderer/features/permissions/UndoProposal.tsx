import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { RestorePreview } from '#contract/restores'
import { linesToShow, RestorePath, RestoreRemarks } from '../../ui/RestoreLine'
import { RestoreNotes } from '../../ui/RestoreNotes'

const MAX_LINES = 200

export function UndoProposal({ preview }: { preview: RestorePreview }): ReactNode {
  const { t } = useTranslation()
  const unlisted = preview.items.length - MAX_LINES
  return (
    <>
      <ul className="proposal-box" tabIndex={0}>
        {linesToShow(preview.items, MAX_LINES).map((item) => (
          <li key={item.id}>
            <p className="proposal-line">
              <RestorePath item={item} />
              <span className="figures muted">
                {t(`rewind.action.${item.obstacle || item.uncertain ? 'leave' : item.action}`)}
              </span>
            </p>
            <RestoreRemarks item={item} />
          </li>
        ))}
        {unlisted > 0 && <li className="muted">{t('rewind.more', { count: unlisted })}</li>}
      </ul>
      <RestoreNotes preview={preview} />
    </>
  )
}
