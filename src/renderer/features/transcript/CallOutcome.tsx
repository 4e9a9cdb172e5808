import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Question } from '#contract/questions'
import type { ToolDetails } from '#contract/results'
import type { CallRow } from '#contract/transcript'
import { useConversation } from '../../state/session/conversation'
import { Duration, Elapsed } from '../../ui/Time'
import { Difference } from './ComparisonView'

function CommandOutcome({
  details,
  ms,
}: {
  details: Extract<ToolDetails, { kind: 'command' }>
  ms: number
}): ReactNode {
  const { t } = useTranslation()
  const { ended, exitCode, jobId } = details
  // After a crash the job is gone, and its end was never logged.
  const isListed = useConversation(({ state }) => state.jobs.some(({ id }) => id === jobId))
  if (ended === 'background') return t(isListed ? 'call.background' : 'call.jobGone')
  const text =
    ended !== 'exit'
      ? t(`call.${ended}`)
      : exitCode === null
        ? t('call.killed')
        : t('call.exit', { code: exitCode })
  return (
    <span className={ended === 'stopped' ? undefined : exitCode === 0 ? 'good' : 'bad'}>
      {text} · <Duration ms={ms} />
    </span>
  )
}

interface CallOutcomeProps {
  row: CallRow
  /** When the call started, while it runs. */
  since: number | undefined
  asking: Question['kind'] | undefined
}

/** The right end of a call's line. */
export function CallOutcome({ row, since, asking }: CallOutcomeProps): ReactNode {
  const { t } = useTranslation()
  const { status, details, durationMs = 0 } = row
  if (status === 'open') {
    if (asking) return <span className="needs-you">{t(`call.waitingFor.${asking}`)}</span>
    return since === undefined ? t('call.waiting') : <Elapsed since={since} />
  }
  if (details?.kind === 'command')
    return (
      <>
        {details.sandbox === 'outside' && `${t('sandbox.ranOutside')} · `}
        <CommandOutcome details={details} ms={durationMs} />
      </>
    )
  if (details?.kind === 'plan') {
    if (!details.mode) return t(details.comments ? 'plan.sentBack' : 'plan.notApproved')
    return <span className="good">{t('plan.approved', { mode: t(`mode.name.${details.mode}`) })}</span>
  }
  if (status !== 'ok')
    return <span className={status === 'cancelled' ? undefined : 'bad'}>{t(`call.${status}`)}</span>

  switch (details?.kind) {
    case 'read':
      return details.lines > 0 && t('common.lines', { count: details.lines })
    case 'edit':
      return (
        details.problems && (
          <span className="bad">{t('call.problems', { count: details.problems.length })}</span>
        )
      )
    case 'agent':
      if (asking) return <span className="needs-you">{t(`call.waitingFor.${asking}`)}</span>
      return `${details.type} · ${details.isBackground ? t('call.background') : t('agents.stepCount', { count: details.steps })}`
    case 'comparison':
      return <Difference percent={details.percent} />
    case 'matches':
      return t('call.results', { count: details.count })
    case 'answers':
      return t(Object.keys(details.answers).length > 0 ? 'call.answered' : 'call.skipped')
    default:
      return null
  }
}
