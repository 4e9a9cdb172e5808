import i18next from 'i18next'
import { initReactI18next } from 'react-i18next'
import type { Language } from '#contract/app-state'
import { useApp } from '../state/core/app-state'
import { en } from './en/catalogue'
import { zh } from './zh/catalogue'

declare module 'i18next' {
  interface CustomTypeOptions {
    resources: { translation: typeof en }
  }
}

const LOCALES: Record<Language, string> = { en: 'en', zh: 'zh-CN' }

export async function startTranslations(): Promise<void> {
  i18next.on('languageChanged', (locale) => (document.documentElement.lang = locale))
  await i18next.use(initReactI18next).init({
    resources: { en: { translation: en }, zh: { translation: zh } },
    lng: LOCALES[useApp.getState().language],
    fallbackLng: 'en',
    // React escapes what it draws.
    interpolation: { escapeValue: false },
    showSupportNotice: false,
  })
  useApp.subscribe(({ language }, before) => {
    if (language !== before.language) void i18next.changeLanguage(LOCALES[language])
  })
}
