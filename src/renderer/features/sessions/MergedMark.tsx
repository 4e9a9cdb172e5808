import { GitMerge } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'

/** For a worktree whose base has all its work. */
export function MergedMark(): ReactNode {
  const { t } = useTranslation()
  return (
    <span className="merged-mark">
      <GitMerge size={12} aria-hidden />
      {t('together.mergedMark')}
    </span>
  )
}
