// The rows for what Coppice itself does: its runs of checks, sending the agent back, and a goal's start and end.
import './check-rows.css'
import { CircleCheck, CircleHelp, CircleSlash, CircleX, CornerUpLeft, Target, UserCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useShallow } from 'zustand/react/shallow'
import type { Transcript } from '#contract/transcript'
import type { CheckRun } from '#contract/verdict'
import { useFold } from '../../state/core/reading'
import { isWorking, useConversation } from '../../state/session/conversation'
import { useCurrentRuns } from '../../state/session/fingerprint'
import { resumeGoal } from '../../state/session/turns'
import { Button } from '../../ui/Button'
import { chooseTone, describeOutcome } from '../../ui/CheckLine'
import { ExactText } from '../../ui/ExactText'
import { Fold } from '../../ui/Fold'
import { withSpace } from '../../ui/format'
import { Output } from '../../ui/Output'
import { Duration, Elapsed } from '../../ui/Time'
import { CheckFailure } from './CheckFailure'
import type { RowProps } from './row-props'
import { AcceptButton } from './Verdict'

export function CheckRow({ id, session, row }: RowProps<'check'>): ReactNode {
  const { t } = useTranslation()
  const { command, report } = row
  const since = useConversation(({ state }) => (report ? undefined : state.running[id]))
  const live = useConversation(({ live }) => live.output[id])
  const isLast = useConversation(({ transcript: { order, byId } }) =>
    order.slice(order.lastIndexOf(id) + 1).every((other) => {
      const later = byId[other]
      return later?.kind === 'check' && later.command !== command
    }),
  )
  const {
    runs: [run],
    isCompared,
  } = useCurrentRuns(session.root, row.run ? [row.run] : [])
  const isRunning = since !== undefined
  const needsReading = report?.ended === 'not-run' || (isLast && run?.outcome === 'failed')
  const fold = useFold(id, isRunning ? Boolean(live) : needsReading)

  const outcome =
    run && report ? (
      <span className={chooseTone(run)}>
        {report.ended === 'exit' ? describeOutcome(run, t) : t(`checks.ended.${report.ended}`)}
        {report.ended !== 'not-run' && (
          <>
            {' · '}
            <Duration ms={report.durationMs} />
          </>
        )}
      </span>
    ) : (
      t('summary.unfinished')
    )
  return (
    <div data-proved={isCompared}>
      <Fold
        {...fold}
        summary={
          <>
            <span>
              {t(isRunning ? 'checks.running' : report?.ended === 'not-run' ? 'checks.tried' : 'checks.ran')}
            </span>{' '}
            <span className="call-subject truncate" title={command}>
              <ExactText text={command} />
            </span>
          </>
        }
        aside={isRunning ? <Elapsed since={since} /> : outcome}
      >
        <Output tail text={report?.output || live || t('call.noOutput')} />
      </Fold>
      {run?.outcome === 'failed' && !run.stale && <CheckFailure {...{ id, session, run }} />}
    </div>
  )
}

function Note({ icon, children }: { icon: ReactNode; children: ReactNode }): ReactNode {
  return (
    <p className="coppice-note">
      {icon}
      <span>{children}</span>
    </p>
  )
}

export function SentBack({ row: { commands, weakened } }: RowProps<'sent-back'>): ReactNode {
  const { t } = useTranslation()
  return (
    <Note icon={<CornerUpLeft size={13} aria-hidden />}>
      {withSpace(t(commands.length > 0 ? 'checks.sentBack.toFix' : 'checks.sentBack.noProof'))}
      <code>{commands.join(', ')}</code>
      {weakened.length > 0 && (
        <span className="coppice-note-line">
          {t('checks.sentBack.toRestore')} <code>{weakened.join(', ')}</code>
        </span>
      )}
    </Note>
  )
}

export function GoalStart({ row: { commands, caps } }: RowProps<'goal'>): ReactNode {
  const { t } = useTranslation()
  return (
    <Note icon={<Target size={13} aria-hidden />}>
      <span title={t('goal.caps', caps)}>{withSpace(t('goal.started'))}</span>
      <code>{commands.join(', ')}</code>
    </Note>
  )
}

export function Accepted(): ReactNode {
  const { t } = useTranslation()
  return <Note icon={<UserCheck size={13} aria-hidden />}>{t('verdict.youAccepted')}</Note>
}

/** The last run by Coppice before a row. */
function findRunBefore({ order, byId }: Transcript, id: string): CheckRun[] {
  const end = order.lastIndexOf(id)
  const row = byId[order.findLast((other, at) => at < end && byId[other]?.kind === 'check') ?? '']
  const run = row?.kind === 'check' && row.run
  return run ? [run] : []
}

const END_ICONS = { met: CircleCheck, 'not-met': CircleX, unchecked: CircleHelp, cancelled: CircleSlash }

export function GoalEnd({ id, session, row: { outcome, reason, detail } }: RowProps<'goal-end'>): ReactNode {
  const { t } = useTranslation()
  const { isCurrent, hasSummary } = useConversation(
    useShallow((conversation) => {
      const { order, byId, tally } = conversation.transcript
      const later = order.slice(order.lastIndexOf(id) + 1).map((other) => byId[other]?.kind ?? '')
      const isOver = later.some((kind) => ['user', 'goal', 'goal-end'].includes(kind))
      return {
        isCurrent: !isOver && !isWorking(conversation),
        hasSummary: Object.keys(tally.files).length > 0 && later.includes('summary'),
      }
    }),
  )
  const proof = useConversation(
    useShallow(({ transcript }) => (outcome === 'met' ? findRunBefore(transcript, id) : [])),
  )
  const { runs, isCompared } = useCurrentRuns(session.root, proof)
  const isOutdated = runs.some(({ stale }) => stale)
  const awaitsUser = isCurrent && reason === 'needs-acceptance'
  const tones = { met: isOutdated ? 'muted' : 'good', 'not-met': 'bad', unchecked: '', cancelled: 'muted' }
  const tone = awaitsUser ? 'needs-you' : isCurrent || outcome === 'met' ? tones[outcome] : 'muted'
  const Icon = END_ICONS[outcome]

  return (
    <div className="goal-end" data-proved={isCompared}>
      <Icon className={tone} size={15} aria-hidden />
      <p>
        <strong className={tone}>{t(`goal.end.${outcome}`)}</strong>{' '}
        <span className="muted">
          {reason && t(`goal.reason.${reason}`)}
          {outcome === 'met' && t(isOutdated ? 'goal.changedSince' : 'goal.sawPass')}
        </span>
      </p>
      {detail && <Output text={detail} />}
      {isCurrent && reason && (
        <div className="actions">
          {awaitsUser && !hasSummary && <AcceptButton session={session} />}
          <Button title={t('goal.againMeaning')} onClick={() => resumeGoal(session)}>
            {t('goal.again')}
          </Button>
        </div>
      )}
    </div>
  )
}
