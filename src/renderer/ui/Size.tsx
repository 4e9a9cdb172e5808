import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { formatSize } from './format'

export function Size({ bytes }: { bytes: number }): ReactNode {
  const { i18n } = useTranslation()
  return <span className="figures">{formatSize(bytes, i18n.language)}</span>
}
