import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { WorkState } from '#contract/inbox'
import { breaksOnMerging } from '#contract/together'
import { perform } from '../../state/core/refusals'
import { runChecks } from '../../state/session/checks'
import { type Listed, review } from '../../state/session/inbox'
import { type SessionRef, showSession } from '../../state/session/sessions'
import { openMerge } from '../../state/worktrees/merging'
import { handOver, useFindings } from '../../state/worktrees/together'
import { useWorktree } from '../../state/worktrees/worktrees'
import { Button } from '../../ui/Button'

type Action = 'continue' | 'fix' | 'runChecks' | 'review' | 'accept' | 'merge' | 'handOver' | 'stop' | 'open'

/** The next step comes first. A question is answered under its row. */
const ACTIONS: Record<WorkState, Action[]> = {
  'needs-approval': ['open'],
  'needs-answer': ['open'],
  'needs-acceptance': ['review', 'accept'],
  paused: ['continue', 'review'],
  interrupted: ['continue', 'review'],
  'turn-failed': ['continue', 'open'],
  'checks-failed': ['fix', 'runChecks', 'review'],
  'goal-not-met': ['continue', 'review'],
  'fails-together': ['handOver', 'review'],
  unchecked: ['runChecks', 'review'],
  'could-not-check': ['runChecks', 'review'],
  flaky: ['runChecks', 'review'],
  stale: ['runChecks', 'review'],
  proved: ['merge', 'review'],
  working: ['open', 'stop'],
  verifying: ['open'],
  replied: ['open'],
}

export function Actions({ summary, session }: { summary: Listed; session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { root, state, status, work } = summary
  const isWorktree = (useWorktree(root)?.kind ?? 'main') !== 'main'
  const finding = useFindings(root).find(breaksOnMerging)
  const [pending, setPending] = useState<Action | null>(null)
  const failed = work?.checks.filter(({ outcome, stale }) => outcome === 'failed' && !stale) ?? []
  const fixTask = t('inbox.fixTask', { commands: failed.map(({ command }) => command).join('; ') })

  const handlers: Record<Action, (() => unknown) | false | undefined> = {
    continue: () => perform(state === 'goal-not-met' ? 'goal.resume' : 'session.continue', session),
    fix: () => perform('session.send', { ...session, text: fixTask, when: 'queue' }),
    runChecks: () => runChecks(session),
    review: Boolean(work?.fileCount) && (() => review(session)),
    accept: () => perform('goal.accept', session),
    merge: isWorktree && (() => openMerge(root)),
    handOver: finding && (() => handOver(finding, root)),
    // Another process cannot be stopped from here.
    stop:
      status === 'working' &&
      (() => Promise.all([perform('session.stop', session), perform('review.stop', session)])),
    open: () => showSession(session),
  }
  async function run(action: Action): Promise<void> {
    const handler = handlers[action]
    if (!handler || pending === action) return
    setPending(action)
    await handler()
    setPending(null)
  }

  return ACTIONS[state]
    .filter((action) => handlers[action])
    .map((action, index) => (
      <Button
        key={action}
        variant={index === 0 && action !== 'open' ? 'default' : 'quiet'}
        title={action === 'accept' || action === 'handOver' ? t(`inbox.hint.${action}`) : undefined}
        aria-disabled={pending === action}
        onClick={(event) => event.detail <= 1 && void run(action)}
      >
        {t(`inbox.action.${action}`)}
      </Button>
    ))
}
