import './goal-bar.css'
import { Target } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { countGoalTime, type Goal, isGoalOpen } from '#contract/goal-state'
import { perform } from '../../state/core/refusals'
import { focusComposer } from '../../state/core/view'
import { isWorking, useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { resumeGoal, stopTurn } from '../../state/session/turns'
import { Button } from '../../ui/Button'
import { useNow } from '../../ui/Time'

const MINUTE_MS = 60_000

function Spent({ goal }: { goal: Goal }): ReactNode {
  const { t } = useTranslation()
  const { caps, steps, usd, hasUnpricedSteps, stalledRounds } = goal
  const minutes = Math.floor(countGoalTime(goal, useNow(goal.clock === null ? null : 1000)) / MINUTE_MS)
  return (
    <ul className="goal-spent muted small-print">
      <li>{t('goal.spent.steps', { used: steps, cap: caps.steps })}</li>
      <li>{t('goal.spent.minutes', { used: minutes, cap: caps.minutes })}</li>
      <li>
        {hasUnpricedSteps
          ? t('goal.spent.unpriced')
          : t('goal.spent.usd', { used: usd.toFixed(2), cap: caps.usd })}
      </li>
      {stalledRounds > 0 && (
        <li>{t('goal.spent.stalledRounds', { used: stalledRounds, cap: caps.stalledRounds })}</li>
      )}
    </ul>
  )
}

/** The goal that the session's next step works on. Its end is a row of the conversation. */
export function GoalBar({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const goal = useConversation(({ transcript }) => transcript.goal)
  const working = useConversation(isWorking)
  const isHeld = useConversation(({ state }) => state.heldElsewhere)
  if (!isGoalOpen(goal)) return null
  const isActive = goal.status === 'active' && (working || isHeld)

  function act(action: (session: SessionRef) => unknown): void {
    action(session)
    focusComposer()
  }
  return (
    <section className="goal-bar" aria-label={t('goal.name')}>
      <Target className={isActive ? 'muted' : 'needs-you'} size={15} aria-hidden />
      <p className="goal-bar-title">
        <strong className="figures">
          {isActive ? t('goal.round', { round: goal.rounds.length + 1 }) : t('goal.paused')}
        </strong>{' '}
        <code className="truncate muted" title={goal.commands.join('\n')}>
          {goal.commands.join(' · ')}
        </code>
      </p>
      {!isHeld && (
        <div className="actions">
          {/* The two buttons share a place, and a double click must not press both. */}
          <Button
            disabled={working && !isActive}
            onClick={({ detail }) => detail < 2 && act(isActive ? stopTurn : resumeGoal)}
          >
            {t(isActive ? 'goal.pause' : 'goal.resume')}
          </Button>
          <Button variant="quiet" onClick={() => act(() => perform('goal.cancel', session))}>
            {t('goal.cancel')}
          </Button>
        </div>
      )}
      <Spent goal={goal} />
    </section>
  )
}
