// "Was it already failing?": the question, its progress and its answer.
import './baseline.css'
import { Loader } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Baseline, BreakingStep } from '#contract/baseline'
import type { Transcript } from '#contract/transcript'
import type { CheckRun } from '#contract/verdict'
import { findRunOf, listFailures } from '#contract/verdict-runs'
import { useFold } from '../../state/core/reading'
import { perform } from '../../state/core/refusals'
import { focusComposer } from '../../state/core/view'
import { askBaseline, useBaselineSearches } from '../../state/session/baseline'
import { useConversation } from '../../state/session/conversation'
import { openRewind } from '../../state/session/rewind'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { Fold } from '../../ui/Fold'
import { withSpace } from '../../ui/format'
import { Output } from '../../ui/Output'

/** Whether the command's latest row is an answer, and not a newer run or summary. */
function isAnswered({ order, byId }: Transcript, command: string): boolean {
  const id = order.findLast((other) => {
    const row = byId[other]
    return row?.kind === 'summary' || (row && 'command' in row && row.command === command)
  })
  const latest = byId[id ?? '']
  return latest?.kind === 'baseline' && latest.finding !== 'unchecked'
}

interface QuestionProps {
  session: SessionRef
  check: CheckRun
  turn?: string
}

export function BaselineQuestion({ session, check, turn }: QuestionProps): ReactNode {
  const { t } = useTranslation()
  const search = useBaselineSearches((searches) => searches[session.sessionId])
  const canAsk = useConversation(
    ({ transcript, state }) => !state.heldElsewhere && !isAnswered(transcript, check.command),
  )
  const fold = useFold(`baseline:${session.sessionId}`)

  if (search?.command === check.command && search.cwd === check.cwd) {
    const { phase, step, steps, output } = search
    const summary = (
      <>
        <Loader className="spinner" size={13} aria-hidden />
        <span className="truncate" role="status">
          {t(`baseline.phase.${phase}`, { step, steps })}
        </span>
      </>
    )
    return (
      <div className="baseline-question baseline-search">
        <Fold {...fold} summary={summary}>
          <Output tail text={output || t('call.noOutput')} />
        </Fold>
        <Button variant="quiet" onClick={() => void perform('baseline.stop', session).then(focusComposer)}>
          {t('composer.stop')}
        </Button>
      </div>
    )
  }
  if (search || !canAsk || check.outcome !== 'failed' || check.stale || check.isFlaky) return null
  return (
    <div className="baseline-question">
      <button
        type="button"
        className="text-button verdict-link"
        title={t('baseline.meaning')}
        onClick={() => {
          void askBaseline(session, check, turn)
          focusComposer()
        }}
      >
        {t('baseline.ask')}
      </button>
    </div>
  )
}

interface StepProps {
  id: string
  command: string
  step: BreakingStep
}

function Step({ id, command, step: { callId, tool, subject, files } }: StepProps): ReactNode {
  const { t } = useTranslation()
  // Once the agent has changed files again, the step may already be put right.
  const isCurrent = useConversation(({ transcript: { order, byId, tally } }) => {
    const run = findRunOf(command, tally.checks)
    const later = order.slice(order.lastIndexOf(id)).map((other) => byId[other]?.kind)
    return (!run || listFailures([run]).length > 0) && !later.includes('user') && !later.includes('restore')
  })
  const isCommand = tool === 'Bash'
  return (
    <div className="baseline-step">
      <p>
        <span className="muted">
          {withSpace(t(isCommand ? 'baseline.afterCommand' : 'baseline.afterChange'))}
        </span>
        <code title={files.join('\n')}>{isCommand ? subject : files.join(', ')}</code>
      </p>
      {isCurrent && (
        <Button onClick={() => openRewind({ kind: 'call', call: callId })}>{t('baseline.undo')}</Button>
      )}
    </div>
  )
}

export function BaselineAnswer({ id, baseline }: { id: string; baseline: Baseline }): ReactNode {
  const { t } = useTranslation()
  const { command, finding, result, newFailures = [], step, obstacle } = baseline
  const fold = useFold(id, finding === 'unchecked')
  const answer = finding === 'old' && newFailures.length > 0 ? 'worse' : finding
  const summary = (
    <>
      <strong className="figures">{t(`baseline.answer.${answer}`)}</strong>{' '}
      <code className="truncate" title={command}>
        {command}
      </code>
    </>
  )
  return (
    <div className="baseline" role="group" aria-label={t('baseline.ask')}>
      <Fold {...fold} summary={summary}>
        <Output tail text={result.output || t('call.noOutput')} />
        {obstacle && <Output tail text={obstacle.output} />}
      </Fold>
      <p className="muted">
        {t(`baseline.detail.${answer}`)} <code>{newFailures.join(', ')}</code>
      </p>
      {step && <Step {...{ id, command, step }} />}
      {!step && (answer === 'new' || answer === 'worse') && (
        <p className="muted">{t(obstacle ? 'baseline.searchEnded' : 'baseline.noStep')}</p>
      )}
    </div>
  )
}
