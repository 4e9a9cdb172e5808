import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { PermissionsView, Source } from '#contract/permissions'
import { Button } from '../../ui/Button'
import { ExactText } from '../../ui/ExactText'
import { SourceText } from './SourceText'

interface SettingRowProps {
  text: string
  source: Source
  root: string
  ignored?: PermissionsView['rules'][number]['ignored']
  removeLabel: string
  onRemove: () => void
}

/** A rule or a folder, where it comes from, and the way to take it back. */
export function SettingRow({
  text,
  source,
  root,
  ignored,
  removeLabel,
  onRemove,
}: SettingRowProps): ReactNode {
  const { t } = useTranslation()
  return (
    <li className="setting-row" data-ignored={ignored !== undefined}>
      <div>
        <ExactText text={text} />
        <SourceText source={source} root={root} />
        {ignored && <span className="setting-ignored">{t(`rules.ignored.${ignored}`)}</span>}
      </div>
      {source.scope === 'managed' || source.scope === 'flags' ? (
        <span className="setting-fixed">{t(`rules.fixed.${source.scope}`)}</span>
      ) : (
        // The next row moves up under the second half of a double click.
        <Button variant="quiet" aria-description={text} onClick={(event) => event.detail <= 1 && onRemove()}>
          {removeLabel}
        </Button>
      )}
    </li>
  )
}
