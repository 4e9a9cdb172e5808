import './call.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CallRow } from '#contract/transcript'
import { useConversation } from '../../state/conversation'
import { useFold } from '../../state/reading'
import type { SessionRef } from '../../state/sessions'
import { ExactText } from '../../ui/ExactText'
import { Fold } from '../../ui/Fold'
import { LineCounts } from '../../ui/LineCounts'
import { Output } from '../../ui/Output'
import { CallBody } from './CallBody'
import { CallOutcome } from './CallOutcome'
import { CallRemarks } from './CallRemarks'
import { actionOf, subjectOf, tenseOf } from './call-wording'
import { FileLink } from './FileLink'
import type { PathReference } from './path-reference'

function fileOf({ details }: CallRow): PathReference | null {
  return details?.kind === 'edit' || details?.kind === 'read'
    ? { path: details.path, line: details.line }
    : null
}

function CallSummary({ row, root, running }: { row: CallRow; root: string; running: boolean }): ReactNode {
  const { t } = useTranslation()
  const subject = subjectOf(row, root)
  return (
    <>
      <span>{t(`action.${actionOf(row)}.${tenseOf(row, running)}`, { tool: row.tool })}</span>{' '}
      {subject && (
        <span className="call-subject truncate" title={subject}>
          <FileLink to={fileOf(row)}>
            <ExactText text={subject} />
          </FileLink>
        </span>
      )}{' '}
      {row.details?.kind === 'edit' && <LineCounts added={row.details.added} removed={row.details.removed} />}
    </>
  )
}

export function Call({ id, session }: { id: string; session: SessionRef }): ReactNode {
  const row = useConversation(({ transcript }) => transcript.byId[id])
  const since = useConversation(({ state }) => state.running[id])
  const asking = useConversation(
    ({ state }) => state.questions.find((question) => question.callId === id)?.kind,
  )
  const output = useConversation(({ live }) => live.output[id])
  const fold = useFold(id, Boolean(output) || (row?.kind === 'call' && row.details?.kind === 'comparison'))
  if (row?.kind !== 'call') return null

  return (
    <div>
      <Fold
        {...fold}
        summary={<CallSummary row={row} root={session.root} running={since !== undefined && !asking} />}
        aside={<CallOutcome row={row} since={since} asking={asking} />}
      >
        {output ? <Output tail text={output} /> : <CallBody id={id} session={session} row={row} />}
      </Fold>
      <CallRemarks row={row} isOpen={fold.open} />
    </div>
  )
}
