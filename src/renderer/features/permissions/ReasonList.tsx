import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { AskReason, Concern, Rule } from '#contract/permissions'
import type { PermissionQuestion, Proposal } from '#contract/questions'
import { ExactText } from '../../ui/ExactText'
import { relativeTo } from '../../ui/paths'
import { SourceText } from './SourceText'

/** One sentence of the dialog, with the paths and rules that it refers to. */
interface Reason {
  reason: AskReason
  /** Paths, or parts of the command. */
  subjects: string[]
  rules: Rule[]
}

function shownPath(proposal: Proposal): string | null {
  if (proposal.kind === 'edit') return proposal.diff.path
  return proposal.kind === 'read' ? proposal.path : null
}

/** "No rule allows this command" is left out when the same part has a more specific reason. */
function isImplied({ reason, span }: Concern, all: Concern[]): boolean {
  return (
    reason === 'command' &&
    all.some(
      (other) =>
        other.reason !== reason && other.span?.start === span?.start && other.span?.end === span?.end,
    )
  )
}

/** Gathers concerns by their reason, and leaves out what the proposal above them already shows. */
export function groupReasons({ concerns: all, proposal }: PermissionQuestion, root: string): Reason[] {
  const concerns = all.filter((concern) => !isImplied(concern, all))
  const command = proposal.kind === 'command' ? proposal.command : ''
  const shown = ['', command.trim(), relativeTo(root, shownPath(proposal) ?? '')]
  const kinds = [...new Set(concerns.map((concern) => concern.reason))].sort(
    (one, other) => Number(one === 'command') - Number(other === 'command'),
  )
  // With one reason, the marks in the command already say which parts it is about.
  const namesParts = new Set(concerns.filter(({ span }) => span).map(({ reason }) => reason)).size > 1

  return kinds.map((reason) => {
    const alike = concerns.filter((concern) => concern.reason === reason)
    const subjects = alike.map(({ path, span, rule, subject }) => {
      if (subject) return subject
      if (path) return relativeTo(root, path)
      return span && namesParts && !rule && reason !== 'command'
        ? command.slice(span.start, span.end).trim()
        : ''
    })
    const rules = new Map(alike.flatMap(({ rule }) => (rule ? [[rule.text, rule] as const] : [])))
    return {
      reason,
      subjects: [...new Set(subjects)].filter((subject) => !shown.includes(subject)),
      rules: [...rules.values()],
    }
  })
}

const MAX_SUBJECTS = 5

export function ReasonList({ question, root }: { question: PermissionQuestion; root: string }): ReactNode {
  const { t } = useTranslation()
  const { proposal, concerns } = question
  const whole = proposal.kind === 'command' ? proposal.command.trim().length : 0
  const isPartly = concerns.some(
    ({ reason, span }) => reason === 'command' && span && span.end - span.start < whole,
  )
  const reasons = groupReasons(question, root)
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
