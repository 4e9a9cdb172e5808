import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { SaveScope } from '#contract/permissions'
import { Segments } from '../../ui/Segments'
import { isMalformed, RuleAdvice } from './RuleAdvice'

/** The commonest rule, and the hardest to read. */
const EVERY_EDIT = 'Edit(/**)'

interface RulesToSaveProps {
  id: string
  rules: { offered: string; text: string }[]
  scope: SaveScope
  scopes: readonly SaveScope[]
  onEdit: (offered: string, text: string) => void
  onScope: (scope: SaveScope) => void
  onEnter: () => void
}

/** What "Always allow" would save, and where. A rule that is emptied is left out. */
export function RulesToSave({
  id,
  rules,
  scope,
  scopes,
  onEdit,
  onScope,
  onEnter,
}: RulesToSaveProps): ReactNode {
  const { t } = useTranslation()
  const count = rules.length
  const edited = rules.filter(({ offered, text }) => text !== offered).map(({ text }) => text)
  return (
    <div className="rules-to-save">
      <span className="muted">{t('permission.rules', { count })}</span>
      <div id={id} className="rule-fields">
        {rules.map(({ offered, text }, index) => (
          // Not an input, which would drop the line breaks of a rule and hide the end of a long one.
          <textarea
            key={offered}
            rows={1}
            aria-label={count > 1 ? t('permission.numberedRule', { number: index + 1 }) : t('rules.rule')}
            aria-invalid={isMalformed(text)}
            title={t('permission.ruleHint')}
            placeholder={t('permission.notSaved')}
            spellCheck={false}
            value={text}
            onChange={(event) => onEdit(offered, event.target.value)}
            onKeyDown={(event) => {
              if (event.key !== 'Enter' || event.shiftKey) return
              event.preventDefault()
              if (!event.repeat) onEnter()
            }}
          />
        ))}
      </div>
      <Segments
        small
        label={t('permission.savedFor')}
        value={scope}
        options={scopes.map((one) => [one, t(`scope.${one}`)])}
        onChange={onScope}
      />
      {rules.some(({ text }) => text === EVERY_EDIT) && (
        <p className="small-print muted">{t('permission.everyFile')}</p>
      )}
      <RuleAdvice typed={edited} allows />
    </div>
  )
}
