import { FileWarning } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { openOverlay } from '../../state/core/view'
import { relativeTo } from '../../ui/paths'

export function LeftOut({ root, files }: { root: string; files: string[] }): ReactNode {
  const { t } = useTranslation()
  return (
    <p className="marker">
      <FileWarning size={13} aria-hidden />
      <span title={files.map((file) => relativeTo(root, file)).join('\n')}>
        {t('instructions.leftOut', { count: files.length })}
      </span>
      <button type="button" className="text-button" onClick={() => openOverlay({ kind: 'memory' })}>
        {t('instructions.review')}
      </button>
    </p>
  )
}
