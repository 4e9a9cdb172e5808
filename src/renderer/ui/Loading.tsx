import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'

export function Loading(): ReactNode {
  const { t } = useTranslation()
  return <p className="pane-note appears-late">{t('common.loading')}</p>
}
