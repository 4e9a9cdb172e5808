import { Eraser } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CompactionRow } from '#contract/context'
import { useFold } from '../../state/core/reading'
import { Fold } from '../../ui/Fold'
import { formatTokens } from '../../ui/format'
import { Markdown } from './Markdown'

export function Compaction({ id, row }: { id: string; row: CompactionRow }): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(id)
  const sizes = t('context.sizes', { before: formatTokens(row.before), after: formatTokens(row.after) })
  if (row.text === null) {
    return (
      <p className="marker">
        <Eraser size={13} aria-hidden />
        {t('context.cleared')} · {sizes}
      </p>
    )
  }
  return (
    <Fold {...fold} summary={t(row.isFallback ? 'context.shortened' : 'context.summarised')} aside={sizes}>
      <div className="reasoning">
        <Markdown text={row.text} streaming={false} />
      </div>
    </Fold>
  )
}
