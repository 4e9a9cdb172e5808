import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import type { PluginOption, PluginView } from '#contract/plugins'
import { defineDrafts, useDraft } from '../../state/core/drafts'
import { useExtensionsChanger } from '../../state/core/extensions'
import { Button } from '../../ui/Button'
import { DraftNote } from '../../ui/DraftNote'
import { Form, TextInput } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { Switch } from '../../ui/Switch'

const texts = z.record(z.string(), z.string())
const drafts = defineDrafts('plugin-options', z.object({ open: texts, secret: texts }), {
  withoutSecrets: ({ open }) => ({ open, secret: {} }),
})

interface OptionProps {
  option: PluginOption
  value: string
  onChange: (value: string) => void
}

function OptionInput({ option, value, onChange }: OptionProps): ReactNode {
  const { t } = useTranslation()
  const { type, isSensitive, isList, isSet, isRequired, min, max } = option
  if (isSensitive)
    return (
      <TextInput
        type="password"
        autoComplete="off"
        placeholder={t(isSet ? 'plugins.secretSet' : 'plugins.secretUnset')}
        required={isRequired && !isSet}
        value={value}
        onChange={onChange}
      />
    )
  if (type === 'boolean')
    return <Switch checked={value === 'true'} onCheckedChange={(on) => onChange(String(on))} />
  if (isList)
    return (
      <textarea
        className="input"
        rows={3}
        spellCheck={false}
        placeholder={t('plugins.oneALine')}
        required={isRequired}
        value={value}
        onChange={({ target }) => onChange(target.value)}
      />
    )
  const number = type === 'number' && { type, min, max, step: 'any' }
  return <TextInput {...number} required={isRequired} value={value} onChange={onChange} />
}

export function PluginOptions({
  root,
  plugin: { id, options },
}: {
  root: string
  plugin: PluginView
}): ReactNode {
  const { t } = useTranslation()
  const saved = options.flatMap(({ key, type, value, isSensitive }) =>
    isSensitive ? [] : [[key, value || (type === 'boolean' ? 'false' : '')] as const],
  )
  const draft = useDraft(drafts, id, { open: Object.fromEntries(saved), secret: {} })
  const { change, refusal, isBusy } = useExtensionsChanger(root)
  const [outcome, setOutcome] = useState<'saved' | 'savedForNow' | null>(null)
  const { open, secret } = draft.value

  async function save(): Promise<void> {
    // An empty password field keeps the secret that is stored.
    const typed = Object.entries(secret).filter(([, value]) => value)
    const reply = await change('plugins.setOptions', {
      root,
      id,
      values: { ...open, ...Object.fromEntries(typed) },
    })
    setOutcome(reply.ok ? (reply.value ? 'saved' : 'savedForNow') : null)
    if (reply.ok) draft.finish()
  }

  return (
    <Form className="extension-form" onSubmit={save}>
      {options.map((option) => {
        const { key, title, description, isSensitive, isSet, isRequired } = option
        const [group, values] = isSensitive ? (['secret', secret] as const) : (['open', open] as const)
        return (
          <div key={key} className="field">
            <label className="field">
              {title}
              <OptionInput
                option={option}
                value={values[key] ?? ''}
                onChange={(value) => draft.change({ [group]: { ...values, [key]: value } })}
              />
            </label>
            <p className="field-hint">
              {description}{' '}
              {isSensitive && isSet && !isRequired && (
                <button
                  type="button"
                  className="text-button"
                  onClick={() => void change('plugins.setOptions', { root, id, values: { [key]: '' } })}
                >
                  {t('plugins.deleteSecret')}
                </button>
              )}
            </p>
          </div>
        )
      })}
      <InlineRefusal refusal={refusal} />
      <div className="actions actions-end">
        {outcome && !draft.isEdited ? (
          <p role="status">{t(`plugins.${outcome}`)}</p>
        ) : (
          <DraftNote draft={draft} />
        )}
        <Button type="submit" variant="primary" disabled={isBusy || !draft.isEdited || draft.isOutdated}>
          {t('plugins.saveOptions')}
        </Button>
      </div>
    </Form>
  )
}
