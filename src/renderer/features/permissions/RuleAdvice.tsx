import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { namesNoTool, parseRule } from '#contract/rule-syntax'
import { isBlanket } from './blanket-rules'

export function isMalformed(text: string): boolean {
  return text.trim() !== '' && parseRule(text) === null
}

/** What is wrong or risky in the rules that the user has typed. */
export function RuleAdvice({ typed, allows }: { typed: string[]; allows: boolean }): ReactNode {
  const { t } = useTranslation()
  const isWrong = typed.some(isMalformed)
  if (!isWrong && !(allows && typed.some(isBlanket))) return null
  return (
    <p className={isWrong ? 'small-print bad' : 'small-print needs-you'} role="status">
      {t(typed.some(namesNoTool) ? 'rules.noTool' : isWrong ? 'rules.malformed' : 'rules.blanket')}
    </p>
  )
}
