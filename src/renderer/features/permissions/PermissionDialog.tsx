import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  useEffect,
  useId,
  useRef,
  useState,
} from 'react'
import { useTranslation } from 'react-i18next'
import type { PermissionAnswer, PermissionQuestion } from '#contract/questions'
import { Button } from '../../ui/Button'
import { GrantText, ProposalView, proposalTitle } from './Proposal'
import { QuestionCard } from './QuestionCard'

type Decision = PermissionAnswer['decision']

/** A request takes the place of the one before it, under a click or key that was meant for that one. */
const ARMING_MS = 400
const DECISION_KEYS: Record<string, Decision> = { 1: 'once', 2: 'session', 3: 'deny' }

interface PermissionDialogProps {
  question: PermissionQuestion
  waiting: number
  onAnswer: (answer: PermissionAnswer) => void
}

export function PermissionDialog({ question, waiting, onAnswer }: PermissionDialogProps): ReactNode {
  const { t } = useTranslation()
  const { proposal, reason, grant } = question
  const grantId = useId()
  const [note, setNote] = useState('')
  const [armed, setArmed] = useState(false)
  const pressedKey = useRef<string | null>(null)

  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS)
    return () => clearTimeout(timer)
  }, [])

  function decide(decision: Decision): void {
    if (decision === 'deny') return onAnswer({ kind: 'permission', decision, note: note.trim() || undefined })
    if (armed && (decision === 'once' || grant)) onAnswer({ kind: 'permission', decision })
  }

  function onClick(event: MouseEvent, decision: Decision): void {
    const secondOfDoubleClick = event.detail > 1
    if (!secondOfDoubleClick) decide(decision)
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.repeat) return
    const typing = event.target instanceof HTMLInputElement
    pressedKey.current = typing || event.ctrlKey || event.metaKey || event.altKey ? null : event.key
  }

  // On release, so that a held key answers once and spills nothing into the message box.
  function onKeyUp(event: KeyboardEvent): void {
    const decision = pressedKey.current === event.key ? DECISION_KEYS[event.key] : undefined
    if (decision) decide(decision)
  }

  return (
    <QuestionCard
      label={t('permission.title')}
      heading={t(`permission.ask.${proposalTitle(proposal)}`)}
      waiting={waiting}
      onKeyDownCapture={onKeyDown}
      onKeyUp={onKeyUp}
    >
      <div className="question-body">
        <ProposalView proposal={proposal} />
      </div>
      <p className="muted">
        {t(`permission.reason.${reason}`)}{' '}
        <span id={grantId}>{grant ? <GrantText grant={grant} /> : t('permission.everyTime')}</span>
      </p>
      <div className="actions">
        <Button
          variant="primary"
          hint="1"
          aria-keyshortcuts="1"
          aria-disabled={!armed}
          onClick={(event) => onClick(event, 'once')}
        >
          {t('permission.once')}
        </Button>
        {grant && (
          <Button
            hint="2"
            aria-keyshortcuts="2"
            aria-disabled={!armed}
            aria-describedby={grantId}
            onClick={(event) => onClick(event, 'session')}
          >
            {t('permission.always')}
          </Button>
        )}
        <Button hint="3" aria-keyshortcuts="3" onClick={(event) => onClick(event, 'deny')}>
          {t('permission.deny')}
        </Button>
        <input
          className="question-note"
          aria-label={t('permission.note')}
          placeholder={t('permission.notePlaceholder')}
          value={note}
          onChange={(event) => setNote(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== 'Enter' || !note.trim()) return
            // Or the same key would break a line in the message box, which gets the focus.
            event.preventDefault()
            decide('deny')
          }}
        />
      </div>
    </QuestionCard>
  )
}
