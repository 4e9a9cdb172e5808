import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { PermissionQuestion } from '#contract/questions'
import { ExactText } from '../../ui/ExactText'
import { reasonsOf } from './reasons'
import { SourceText } from './SourceText'

const MAX_SUBJECTS = 5

export function ReasonList({ question, root }: { question: PermissionQuestion; root: string }): ReactNode {
  const { t } = useTranslation()
  const { proposal, concerns } = question
  const whole = proposal.kind === 'command' ? proposal.command.trim().length : 0
  const isPartly = concerns.some(
    ({ reason, span }) => reason === 'command' && span && span.end - span.start < whole,
  )
  const reasons = reasonsOf(question, root)
  return (
    <ul className="reasons" aria-label={t('permission.why')}>
      {reasons.map(({ reason, subjects, rules }) => {
        const wording = reason === 'command' && isPartly ? (reasons.length > 1 ? 'rest' : 'marked') : reason
        return (
          <li key={reason}>
            <span>{t(`permission.reason.${wording}`)}</span>{' '}
            {rules.map((rule) => (
              <span key={rule.text}>
                <ExactText text={rule.text} /> <SourceText source={rule} root={root} />{' '}
              </span>
            ))}
            {subjects.slice(0, MAX_SUBJECTS).map((subject) => (
              <span key={subject} className="reason-subject" title={subject}>
                <ExactText text={subject} />{' '}
              </span>
            ))}
            {subjects.length > MAX_SUBJECTS && t('rewind.more', { count: subjects.length - MAX_SUBJECTS })}
          </li>
        )
      })}
    </ul>
  )
}
