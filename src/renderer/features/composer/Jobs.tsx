import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { JobSummary } from '#contract/events'
import { useConversation } from '../../state/session/conversation'
import { useJobOutput } from '../../state/session/job-output'
import { useFold } from '../../state/core/reading'
import type { SessionRef } from '../../state/session/sessions'
import { endJob } from '../../state/session/turns'
import { Button } from '../../ui/Button'
import { Fold } from '../../ui/Fold'
import { Loaded } from '../../ui/Loaded'
import { Output } from '../../ui/Output'
import { StatusDot } from '../../ui/StatusDot'
import { Elapsed } from '../../ui/Time'

interface JobProps {
  session: SessionRef
  job: JobSummary
}

function JobOutput({ session, job }: JobProps): ReactNode {
  const { t } = useTranslation()
  const output = useJobOutput(session, job.id)
  return <Loaded reply={output}>{(text) => <Output tail text={text || t('call.noOutput')} />}</Loaded>
}

function Job({ session, job }: JobProps): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(`job:${session.sessionId}:${job.id}`)
  return (
    <li className="job">
      <Fold
        {...fold}
        summary={
          <>
            <StatusDot tone="working" />
            <code className="truncate tray-text" title={job.command}>
              {job.command}
            </code>
          </>
        }
        aside={
          <>
            {job.isAwaited && <span className="job-awaited">{t('awaitedJob')}</span>}
            <Elapsed since={job.startedAt} />
          </>
        }
      >
        <JobOutput session={session} job={job} />
      </Fold>
      <Button variant="quiet" onClick={() => endJob(session, job.id)}>
        {t('jobs.end')}
      </Button>
    </li>
  )
}

export function Jobs({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const running = useConversation(({ state }) => state.jobs).filter((job) => job.status === 'running')
  if (running.length === 0) return null
  return (
    <ul aria-label={t('jobs.title')}>
      {running.map((job) => (
        <Job key={job.id} session={session} job={job} />
      ))}
    </ul>
  )
}
