import { useTranslation } from 'react-i18next'
import type { SaveScope } from '#contract/permissions'
import { useApp } from './app-state'

/** A scope of the settings, or one of Coppice's own files. */
export type SavePlace = SaveScope | 'models.json' | 'search.json' | 'store.json' | 'window.json'

/** The sentence that says what a control changes. */
export function useSavedIn(place: SavePlace): string {
  const { t } = useTranslation()
  const folder = useApp((state) => state.configFolder)
  if (place === 'session' || place === 'local') return t(`settings.savedIn.${place}`)
  const file = place === 'user' ? 'settings.json' : `coppice/${place}`
  return t('settings.savedIn.everywhere', { file: `${folder}/${file}` })
}
