import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { request } from '../../state/core/bridge'
import { useExtensionsChanger, useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { Form, TextInput } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { Switch } from '../../ui/Switch'
import { ExtensionRow, Intro, List, RemoveButton } from './Section'

export function Plugins({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('plugins.list', { root }, useExtensionsVersion(root))
  const [source, setSource] = useState('')
  const { change, refusal, isBusy } = useExtensionsChanger(root)

  async function add(): Promise<void> {
    if ((await change('plugins.add', { root, source })).ok) setSource('')
  }
  async function choose(): Promise<void> {
    const chosen = await request('app.chooseFolder', {})
    if (chosen.ok && chosen.value) await change('plugins.add', { root, source: chosen.value })
  }

  return (
    <>
      <Intro text={t('plugins.intro')} />
      <Form className="extension-intro" onSubmit={add}>
        <TextInput
          aria-label={t('plugins.source')}
          placeholder={t('plugins.source')}
          value={source}
          onChange={setSource}
        />
        <Button type="submit" disabled={isBusy || !source.trim()}>
          {t(isBusy && source ? 'plugins.adding' : 'plugins.add')}
        </Button>
        <Button onClick={() => void choose()}>{t('plugins.choose')}</Button>
      </Form>
      <InlineRefusal refusal={refusal} />
      <List root={root} reply={reply} empty={t('plugins.empty')}>
        {({ id, name, description, folder, isOn, isFixed, isAdded, parts }) => (
          <ExtensionRow
            key={id}
            name={name}
            state={parts.map((part) => t(`plugins.part.${part}`)).join(' · ')}
            actions={
              <>
                {isAdded && (
                  <RemoveButton name={name} onRemove={() => void change('plugins.remove', { root, id })} />
                )}
                <Switch
                  aria-label={name}
                  checked={isOn}
                  disabled={isFixed}
                  onCheckedChange={(on) => void change('plugins.setOn', { root, id, isOn: on })}
                />
              </>
            }
          >
            {description && <p className="extension-description">{description}</p>}
            <code className="truncate" title={folder}>
              {folder}
            </code>
          </ExtensionRow>
        )}
      </List>
    </>
  )
}
