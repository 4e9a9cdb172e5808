import type { ReactNode } from 'react'
import type { Notice } from '#contract/app-state'
import { RefusalText } from './RefusalText'

export function InlineRefusal({ refusal }: { refusal?: Pick<Notice, 'code' | 'detail'> }): ReactNode {
  return (
    refusal && (
      <div className="bad" role="alert">
        <RefusalText refusal={refusal} />
      </div>
    )
  )
}
