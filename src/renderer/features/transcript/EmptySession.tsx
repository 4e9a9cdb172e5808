import { Sprout } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { Placeholder } from '../../ui/Placeholder'

const TIPS = [
  ['@', 'files'],
  ['/', 'commands'],
  ['Shift Enter', 'newLine'],
  ['Shift Tab', 'mode'],
] as const

export function EmptySession(): ReactNode {
  const { t } = useTranslation()
  return (
    <div className="empty-session">
      <Placeholder icon={Sprout} title={t('empty.title')}>
        <p>{t('empty.body')}</p>
        <ul className="empty-tips">
          {TIPS.map(([key, tip]) => (
            <li key={tip}>
              <kbd>{key}</kbd> {t(`empty.${tip}`)}
            </li>
          ))}
        </ul>
      </Placeholder>
    </div>
  )
}
