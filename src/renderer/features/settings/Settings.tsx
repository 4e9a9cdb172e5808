import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ModelStatus } from '#contract/app-state'
import { setPreferences, useApp } from '../../state/core/app-state'
import { closeOverlay, focusComposer } from '../../state/core/view'
import { Modal } from '../../ui/Modal'
import { Segments } from '../../ui/Segments'
import { DefaultMode } from './DefaultMode'
import { ModelForm } from './ModelForm'
import { StoreSettings } from './StoreSettings'
import { WebSearchSettings } from './WebSearchSettings'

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
      <DefaultMode />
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
      <WebSearchSettings />
      <StoreSettings />
    </Modal>
  )
}
