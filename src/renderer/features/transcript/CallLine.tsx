import './call.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Question } from '#contract/questions'
import type { CallRow } from '#contract/transcript'
import { useFold } from '../../state/core/reading'
import { ExactText } from '../../ui/ExactText'
import { Fold } from '../../ui/Fold'
import { LineCounts } from '../../ui/LineCounts'
import { Output } from '../../ui/Output'
import { CallBody, type CallPlace } from './CallBody'
import { CallOutcome } from './CallOutcome'
import { CallRemarks } from './CallRemarks'
import { actionOf, subjectOf, tenseOf } from './call-wording'
import { FileLink } from './FileLink'
import type { PathReference } from './path-reference'

function fileOf({ details }: CallRow): PathReference | null {
  if (details?.kind === 'edit' && (details.paths || details.deleted)) return null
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

interface CallLineProps {
  id: string
  session: CallPlace
  row: CallRow
  /** When it started, while it runs. */
  since?: number
  asking?: Question['kind']
  output?: string
  /** Stands in for what it usually opens to. */
  body?: ReactNode
}

export function CallLine({ id, session, row, since, asking, output, body }: CallLineProps): ReactNode {
  const fold = useFold(id, Boolean(output) || row.details?.kind === 'comparison')
  return (
    <div>
      <Fold
        {...fold}
        summary={<CallSummary row={row} root={session.root} running={since !== undefined && !asking} />}
        aside={<CallOutcome row={row} since={since} asking={asking} />}
      >
        {body ?? (output ? <Output tail text={output} /> : <CallBody id={id} session={session} row={row} />)}
      </Fold>
      <CallRemarks row={row} isOpen={fold.open} />
    </div>
  )
}
