import './paste-chip.css'
import { FileText } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'

/** Stands for a long paste, and opens it. */
export function PasteChip({ lines, onOpen }: { lines: number; onOpen: () => void }): ReactNode {
  const { t } = useTranslation()
  return (
    <button type="button" className="paste-chip" onClick={onOpen}>
      <FileText size={14} aria-hidden />
      {t('paste.title')} <span className="muted figures">{t('paste.lines', { count: lines })}</span>
    </button>
  )
}
