import { RadioGroup } from 'radix-ui'
import { type ReactNode, useId, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ModelStatus } from '#contract/app-state'
import { setPreferences, useApp } from '../../state/app-state'
import { closeOverlay, focusComposer } from '../../state/view'
import { Modal } from '../../ui/Modal'
import { ModelForm } from './ModelForm'

interface SegmentsProps<Value extends string> {
  label: string
  value: Value
  options: [value: Value, label: string][]
  onChange: (value: Value) => void
}

function Segments<Value extends string>({
  label,
  value,
  options,
  onChange,
}: SegmentsProps<Value>): ReactNode {
  const id = useId()
  function choose(chosen: string): void {
    const option = options.find(([one]) => one === chosen)
    if (option) onChange(option[0])
  }
  return (
    <div className="preference">
      <span id={id}>{label}</span>
      <RadioGroup.Root className="segments" aria-labelledby={id} value={value} onValueChange={choose}>
        {options.map(([option, text]) => (
          <RadioGroup.Item key={option} value={option}>
            {text}
          </RadioGroup.Item>
        ))}
      </RadioGroup.Root>
    </div>
  )
}

export function Settings(): ReactNode {
  const { t } = useTranslation()
  const { theme, language } = useApp((state) => state.preferences)
  const [saved, setSaved] = useState(false)

  function onSaved(status: ModelStatus): void {
    // The warning that the key will not last has to be seen.
    if (status.key === 'memory') setSaved(true)
    else closeOverlay()
  }

  return (
    <Modal title={t('settings.title')} onClose={closeOverlay} onFocusLost={focusComposer}>
      <ModelForm onSaved={onSaved}>
        <span className="muted" role="status">
          {saved && t('model.savedForNow')}
        </span>
      </ModelForm>
      <div className="preferences">
        <Segments
          label={t('settings.theme')}
          value={theme}
          options={[
            ['system', t('settings.system')],
            ['light', t('settings.light')],
            ['dark', t('settings.dark')],
          ]}
          onChange={(value) => setPreferences({ theme: value })}
        />
        <Segments
          label={t('settings.language')}
          value={language}
          options={[
            ['system', t('settings.system')],
            ['en', t('settings.en')],
            ['zh', t('settings.zh')],
          ]}
          onChange={(value) => setPreferences({ language: value })}
        />
      </div>
    </Modal>
  )
}
