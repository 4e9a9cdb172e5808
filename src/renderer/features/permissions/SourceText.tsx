import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Source } from '#contract/permissions'
import { relativeTo } from '../../ui/paths'

export function SourceText({ source, root }: { source: Source; root: string }): ReactNode {
  const { t } = useTranslation()
  return (
    <span className="source" title={source.file ?? undefined}>
      {t(`scope.${source.scope}`)}
      {source.file && ` · ${relativeTo(root, source.file)}`}
    </span>
  )
}
