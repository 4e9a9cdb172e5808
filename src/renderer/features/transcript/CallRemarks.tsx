import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CallRow } from '#contract/transcript'
import { ExactText } from '../../ui/ExactText'

/** The small print under a call: who decided, what they said, and what went wrong. */
export function CallRemarks({ row, isOpen }: { row: CallRow; isOpen: boolean }): ReactNode {
  const { t } = useTranslation()
  const { status, details, decidedBy, remark } = row
  const isError = status === 'error' && !details
  const said = details?.kind === 'plan' ? details.comments : isError ? undefined : remark
  const verdict = status === 'denied' ? decidedBy : decidedBy === 'auto' ? 'autoAllowed' : undefined
  return (
    <>
      {(verdict ?? said) && (
        <p className="call-remark">
          {verdict && `${t(`decided.${verdict}`)} `}
          {decidedBy === 'rule' && said ? <ExactText text={said} /> : said}
        </p>
      )}
      {isError && remark && !isOpen && <p className="call-remark">{remark}</p>}
      {details?.kind === 'command' && details.sandbox === 'blocked' && (
        <p className="call-remark">{t('sandbox.blocked')}</p>
      )}
    </>
  )
}
