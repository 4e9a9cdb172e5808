import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { type SaveScope, saveScopeSchema } from '#contract/permissions'
import { useChanger } from '../../state/core/changer'
import { chooseFolder } from '../../state/core/permissions'
import { Button } from '../../ui/Button'
import { InlineRefusal } from '../../ui/InlineRefusal'
import { Select } from '../../ui/Select'
import type { SectionProps } from './RulesSection'
import { SettingRow } from './SettingRow'

export function FoldersSection({ session, view }: SectionProps): ReactNode {
  const { t } = useTranslation()
  const { change, refusal } = useChanger()
  const [typed, setTyped] = useState('')
  const [scope, setScope] = useState<SaveScope>('session')

  async function add(): Promise<void> {
    const path = typed.trim() || (await chooseFolder())
    if (path && (await change('permissions.addFolder', { ...session, path, scope })).ok)
      setTyped((now) => (now === typed ? '' : now))
  }

  return (
    <section aria-label={t('folders.title')}>
      <header>
        <h3>{t('folders.title')}</h3>
        <p className="small-print muted">{t('folders.lead')}</p>
      </header>
      <form
        className="setting-form"
        onSubmit={(event) => {
          event.preventDefault()
          void add()
        }}
      >
        <input
          className="input"
          aria-label={t('folders.path')}
          placeholder="../shared"
          spellCheck={false}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <Select
          label={t('folders.scopeField')}
          value={scope}
          options={saveScopeSchema.options.map((one) => [one, t(`scope.${one}`)])}
          onChange={setScope}
        />
        <Button type="submit">{t(typed.trim() ? 'folders.add' : 'folders.choose')}</Button>
      </form>
      <InlineRefusal refusal={refusal} />
      {view.folders.length > 0 && (
        <ul className="setting-list" tabIndex={0}>
          {view.folders.map((folder, index) => (
            <SettingRow
              key={`${index} ${folder.path}`}
              text={folder.path}
              source={folder}
              root={session.root}
              removeLabel={t('folders.remove')}
              onRemove={() => void change('permissions.removeFolder', { ...session, folder })}
            />
          ))}
        </ul>
      )}
    </section>
  )
}
