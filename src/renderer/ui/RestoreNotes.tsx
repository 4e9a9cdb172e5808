import './restore.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { RestorePreview } from '#contract/restores'

const MAX_GAPS = 8

/** What a restore cannot do, said where the user decides on it. */
export function RestoreNotes({ preview }: { preview: RestorePreview }): ReactNode {
  const { t } = useTranslation()
  const { gaps, headMoved, ranCommands } = preview
  return (
    <>
      {preview.skipsTurns && <p className="restore-warning">{t('rewind.skipsTurns')}</p>}
      {headMoved && <p className="restore-warning">{t('rewind.headMoved')}</p>}
      {gaps.length > 0 && (
        <div className="restore-warning">
          {t('rewind.gaps')}
          <ul>
            {gaps.slice(0, MAX_GAPS).map(({ reason, path, detail, lost }, index) => (
              <li key={index} className="truncate" title={detail}>
                {path && <code>{path} </code>}
                <span className="muted">
                  {t(`rewind.gap.${reason}`)} {lost && t('rewind.lost')} {detail}
                </span>
              </li>
            ))}
            {gaps.length > MAX_GAPS && (
              <li className="muted">{t('rewind.more', { count: gaps.length - MAX_GAPS })}</li>
            )}
          </ul>
        </div>
      )}
      {ranCommands && <p className="restore-note">{t('rewind.commandLimits')}</p>}
    </>
  )
}
