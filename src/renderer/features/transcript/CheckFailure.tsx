// What the user can do about a failed check.
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { isGoalOpen } from '#contract/goal-state'
import type { Transcript } from '#contract/transcript'
import type { CheckRun } from '#contract/verdict'
import { listFailures } from '#contract/verdict-runs'
import { perform } from '../../state/core/refusals'
import { focusComposer, showLatest } from '../../state/core/view'
import { isWorking, useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { BaselineQuestion } from './Baseline'

/** Such a goal has a button of its own that sends the agent back. */
function canGoalGoOn({ goal, order, byId }: Transcript): boolean {
  const last = byId[order.findLast((id) => ['user', 'goal-end'].includes(byId[id]?.kind ?? '')) ?? '']
  return isGoalOpen(goal) || (last?.kind === 'goal-end' && last.reason !== undefined)
}

export function FixButton({ session, checks }: { session: SessionRef; checks: CheckRun[] }): ReactNode {
  const { t } = useTranslation()
  const hasGoal = useConversation(({ transcript }) => canGoalGoOn(transcript))
  const commands = listFailures(checks).map(({ command }) => command)
  if (hasGoal || commands.length === 0) return null
  function send(): void {
    const text = t('inbox.fixTask', { commands: commands.join('; ') })
    showLatest()
    focusComposer()
    void perform('session.send', { ...session, text, when: 'queue' })
  }
  return <Button onClick={({ detail }) => detail < 2 && send()}>{t('inbox.action.fix')}</Button>
}

/** Whether the row is its command's latest run, in a turn without a summary, which would offer the same. */
function standsAlone({ order, byId, tally }: Transcript, id: string, command: string): boolean {
  const isReplaced = order.slice(order.lastIndexOf(id) + 1).some((other) => {
    const row = byId[other]
    return row?.kind === 'user' || (row?.kind === 'check' && row.command === command)
  })
  const summary = byId[order.findLast((other) => byId[other]?.kind === 'summary') ?? '']
  return !isReplaced && !(summary?.kind === 'summary' && summary.turn === tally.turn)
}

/** Under a run by Coppice that failed. */
export function CheckFailure({
  id,
  session,
  run,
}: {
  id: string
  session: SessionRef
  run: CheckRun
}): ReactNode {
  const { t } = useTranslation()
  const isShown = useConversation(
    (now) => !isWorking(now) && !now.state.heldElsewhere && standsAlone(now.transcript, id, run.command),
  )
  const hasChanges = useConversation(({ transcript }) => transcript.changeCount > 0)
  if (!isShown) return null
  return (
    <div className="check-failure">
      {hasChanges ? (
        <BaselineQuestion session={session} check={run} />
      ) : (
        <p className="muted">{t('checks.notFromSession')}</p>
      )}
      <FixButton session={session} checks={[run]} />
    </div>
  )
}
