import { Loader } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Retry } from '#contract/events'
import { useConversation } from '../../state/session/conversation'
import { useWorktree } from '../../state/worktrees/worktrees'
import { Elapsed, useNow } from '../../ui/Time'

function RetryCountdown({ retry }: { retry: Retry }): ReactNode {
  const { t } = useTranslation()
  const seconds = Math.ceil((retry.at - useNow(250)) / 1000)
  const values = { cause: t(`failure.${retry.failure.kind}.title`), seconds, attempt: retry.attempt }
  return (
    <span className="truncate" title={retry.failure.detail}>
      {t(seconds > 0 ? 'activity.retryIn' : 'activity.retrying', values)}
    </span>
  )
}

function OutageNote({ until }: { until: number }): ReactNode {
  const { t, i18n } = useTranslation()
  const time = new Date(until).toLocaleTimeString(i18n.language, { timeStyle: 'short' })
  return <p className="activity-note">{t('outage.until', { time })}</p>
}

/** What a working session is doing now. */
export function Activity({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const { workingSince, retry, questions, isCompacting } = useConversation(({ state }) => state)
  const calling = useConversation(({ live }) => live.calling)
  const thinking = useConversation(({ live }) => live.reasoning !== '' && live.text === '')
  const isSettingUp = useWorktree(root)?.setup?.status === 'running'
  if (workingSince === null || questions.length > 0) return null

  const doing = calling
    ? t('activity.calling', { tool: calling })
    : t(thinking ? 'activity.thinking' : isSettingUp ? 'setup.waiting' : 'activity.working')
  return (
    <>
      <p className="activity">
        <Loader className="spinner" size={13} aria-hidden />
        {retry ? (
          <RetryCountdown retry={retry} />
        ) : (
          <span className="truncate">{isCompacting ? t('context.compacting') : doing}</span>
        )}
        {/* A screen reader would read out every tick. */}
        <span className="activity-time" aria-hidden>
          <Elapsed since={workingSince} />
        </span>
      </p>
      {retry?.until && <OutageNote until={retry.until} />}
    </>
  )
}
