import './restore.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Gap } from '#contract/journal'

const MAX_GAPS = 8

/** What was not recorded. The paths are shown as they are given. */
export function GapList({ gaps }: { gaps: readonly Gap[] }): ReactNode {
  const { t } = useTranslation()
  return (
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
  )
}
