import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CallRow } from '#contract/transcript'
import { useJobOutput } from '../../state/session/job-output'
import { useQuery } from '../../state/core/query'
import { useFold } from '../../state/core/reading'
import type { SessionRef } from '../../state/session/sessions'
import { DiffView } from '../../ui/editor/DiffView'
import { ExactText } from '../../ui/ExactText'
import { Fold } from '../../ui/Fold'
import { Loaded } from '../../ui/Loaded'
import { Output } from '../../ui/Output'
import { Todos } from '../../ui/Todos'
import { ComparisonView } from './ComparisonView'
import { Markdown } from './Markdown'
import { Problems } from './Problems'
import { Thumbnails } from './Thumbnails'

/** For a subagent's call, `agent` is the call that the subagent works for. */
export type CallPlace = SessionRef & { agent?: string }

interface CallBodyProps {
  id: string
  session: CallPlace
  row: CallRow
}

function CallDiff({ id, session, path }: { id: string; session: CallPlace; path: string }): ReactNode {
  const diff = useQuery('session.diff', { ...session, path, callId: id })
  return <Loaded reply={diff}>{(value) => <DiffView diff={value} />}</Loaded>
}

function CallText({ id, session, row }: CallBodyProps): ReactNode {
  const { t } = useTranslation()
  const output = useQuery('session.callOutput', { ...session, callId: id }, row.status)
  const inputFold = useFold(`input:${id}`, row.status === 'open')
  return (
    <Loaded reply={output}>
      {({ input, text, images }) => (
        <>
          <Thumbnails images={images} />
          {row.status !== 'open' && (text || images.length === 0) && (
            <Output tail={row.tool === 'Bash'} text={text || t('call.noOutput')} />
          )}
          <Fold {...inputFold} summary={t('call.input')}>
            <Output text={input} />
          </Fold>
        </>
      )}
    </Loaded>
  )
}

function JobText({ session, jobId }: { session: SessionRef; jobId: string }): ReactNode {
  const { t } = useTranslation()
  const output = useJobOutput(session, jobId)
  return <Loaded reply={output}>{(text) => <Output tail text={text || t('call.noOutput')} />}</Loaded>
}

/** What an opened call shows. Output and diffs are fetched only now. */
export function CallBody({ id, session, row }: CallBodyProps): ReactNode {
  const { details } = row
  if (details?.kind === 'edit')
    return (
      <>
        {details.problems && <Problems problems={details.problems} />}
        {details.paths?.map((path) => (
          <div key={path}>
            <p className="muted">
              <ExactText text={path} />
            </p>
            <CallDiff id={id} session={session} path={path} />
          </div>
        )) ?? <CallDiff id={id} session={session} path={details.path} />}
      </>
    )
  if (details?.kind === 'command' && details.ended === 'background' && details.jobId) {
    return <JobText session={session} jobId={details.jobId} />
  }
  if (details?.kind === 'comparison') return <ComparisonView comparison={details} />
  if (details?.kind === 'plan')
    return (
      <div className="call-plan">
        <Markdown text={details.plan} />
      </div>
    )
  if (details?.kind === 'todos' && details.todos.length > 0) return <Todos todos={details.todos} />
  if (details?.kind === 'answers' && Object.keys(details.answers).length > 0) {
    return Object.entries(details.answers).map(([question, answer]) => (
      <p key={question}>
        <span className="muted">{question}</span> {answer}
      </p>
    ))
  }
  return <CallText id={id} session={session} row={row} />
}
