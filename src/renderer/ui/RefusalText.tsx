import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Notice } from '#contract/app-state'
import { withSpace } from './format'

const MAX_DETAIL_CHARACTERS = 400

export function RefusalText({ refusal }: { refusal: Pick<Notice, 'code' | 'detail'> }): ReactNode {
  const { t } = useTranslation()
  return (
    <p>
      {withSpace(t(`refusal.${refusal.code}`))}
      {refusal.detail && <code className="detail">{refusal.detail.slice(0, MAX_DETAIL_CHARACTERS)}</code>}
    </p>
  )
}

export function InlineRefusal({ refusal }: { refusal?: Pick<Notice, 'code' | 'detail'> }): ReactNode {
  return (
    refusal && (
      <div className="bad" role="alert">
        <RefusalText refusal={refusal} />
      </div>
    )
  )
}
