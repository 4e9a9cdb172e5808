import { Check, CircleHelp, TriangleAlert, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { isLostTest } from '#contract/audit'
import type { Work, WorkState } from '#contract/inbox'
import { breaksOnMerging } from '#contract/together'
import type { CheckRun } from '#contract/verdict'
import type { Listed } from '../../state/session/inbox'
import { useFindings } from '../../state/worktrees/together'
import { nameOtherSide } from '../../ui/finding-text'
import { getTone, TONE_CLASSES } from '../../ui/StatusDot'
import { Elapsed } from '../../ui/Time'

const MAX_CHECKS = 4

function CheckFact({ check, state }: { check: CheckRun; state: WorkState }): ReactNode {
  const { t } = useTranslation()
  const { command, outcome, stale, isFlaky, ranNoTests } = check
  const isOld = stale || state === 'stale'
  const result = isOld ? 'stale' : isFlaky ? 'flaky' : ranNoTests ? 'noTests' : outcome
  const Icon = result === 'passed' ? Check : result === 'failed' ? X : CircleHelp
  const colour = result === 'failed' ? 'bad' : result === 'passed' && state === 'proved' ? 'good' : ''
  return (
    <span className={`inbox-fact ${colour}`}>
      <Icon size={12} aria-hidden />
      <code className="truncate" title={command}>
        {command}
      </code>{' '}
      <span className="figures">{t(`inbox.check.${result}`)}</span>
    </span>
  )
}

function GoalFacts({ goal, state }: { goal: Work['goal']; state: WorkState }): ReactNode {
  const { t } = useTranslation()
  if (!goal) return null
  return (
    <>
      {state !== 'goal-not-met' && <span>{t(`inbox.goal.${goal.status}`)} </span>}
      {goal.reason && goal.reason !== 'needs-acceptance' && <span>{t(`inbox.reason.${goal.reason}`)} </span>}
      {goal.sentBack > 0 && <span>{t('inbox.sentBack', { count: goal.sentBack })} </span>}
    </>
  )
}

function Warning({ tone, children }: { tone: string; children: ReactNode }): ReactNode {
  return (
    <p className={`inbox-warning ${tone}`}>
      <TriangleAlert size={12} aria-hidden />
      <span>{children}</span>
    </p>
  )
}

function TestChanges({ work: { tests, checkFiles, needsAcceptance } }: { work: Work }): ReactNode {
  const { t } = useTranslation()
  const tone = needsAcceptance ? 'needs-you' : 'muted'
  return (
    <>
      {tests.map((test) => (
        <Warning key={`${test.change} ${test.path}`} tone={isLostTest(test) ? tone : 'muted'}>
          {t(`inbox.tests.${test.change}`)} <code>{test.path}</code>
          {test.tests.length > 0 &&
            ` (${test.tests.slice(0, MAX_CHECKS).join(', ')}${test.tests.length > MAX_CHECKS ? ', …' : ''})`}
        </Warning>
      ))}
      {checkFiles.length > 0 && (
        <Warning tone={tone}>
          {t('inbox.checkFiles')} <code>{checkFiles.join(', ')}</code>
        </Warning>
      )}
    </>
  )
}

/** A row's state, and the verdict behind it. Failed checks come first. */
export function Facts({ summary }: { summary: Listed }): ReactNode {
  const { t } = useTranslation()
  const { root, state, work, activity } = summary
  const finding = useFindings(root).find(breaksOnMerging)
  const hasFailed = ({ outcome, stale }: CheckRun): number => Number(outcome === 'failed' && !stale)
  const checks = work?.checks.toReversed().toSorted((one, other) => hasFailed(other) - hasFailed(one)) ?? []
  return (
    <>
      <p className="inbox-facts muted">
        <strong className={TONE_CLASSES[getTone(summary)]}>{t(`inbox.state.${state}`)} </strong>
        {state === 'working' && activity && (
          <span className="inbox-fact">
            <code className="truncate">{activity.command}</code> <Elapsed since={activity.since} />
          </span>
        )}
        <GoalFacts goal={work?.goal} state={state} />
        {checks.slice(0, MAX_CHECKS).map((check, index) => (
          <CheckFact key={index} check={check} state={state} />
        ))}
      </p>
      {work && <TestChanges work={work} />}
      {state === 'fails-together' && finding && (
        <Warning tone="bad">{t('inbox.failsTogether', { names: nameOtherSide(finding, root) })}</Warning>
      )}
    </>
  )
}
