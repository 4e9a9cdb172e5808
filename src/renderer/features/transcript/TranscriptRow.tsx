import { Cpu, GitBranch } from 'lucide-react'
import { memo, type ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Row } from '#contract/transcript'
import { useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { GapList } from '../../ui/Restore'
import { relativeTo } from '../../ui/paths'
import { Call } from './Call'
import { LeftOut } from './LeftOut'
import { MemoryWrite } from './MemoryWrite'
import { Compaction } from './Compaction'
import { MessageActions } from './MessageActions'
import { Notice } from './Notice'
import { Reads } from './Reads'
import { FinishedReply } from './Reply'
import { Restored } from './Restored'
import { TurnEnd } from './TurnEnd'
import { TurnSummary } from './TurnSummary'
import { UserMessage } from './UserMessage'

interface RowProps {
  id: string
  session: SessionRef
}

function RowContent({ id, session, row }: RowProps & { row: Row }): ReactNode {
  const { t } = useTranslation()
  switch (row.kind) {
    case 'user':
      return <UserMessage id={id} text={row.text} images={row.images} />
    case 'assistant':
      return <FinishedReply id={id} row={row} />
    case 'call':
      return row.memory ? (
        <MemoryWrite id={id} session={session} row={row} path={row.memory} />
      ) : (
        <Call id={id} session={session} />
      )
    case 'notice':
      return <Notice source={row.source} text={row.text} />
    case 'unrecorded':
      return (
        <GapList
          gaps={row.gaps.map((gap) => ({ ...gap, path: gap.path && relativeTo(session.root, gap.path) }))}
        />
      )
    case 'left-out':
      return <LeftOut root={session.root} files={row.files} />
    case 'reads':
      return <Reads id={id} session={session} callIds={row.callIds} />
    case 'end':
      return <TurnEnd id={id} session={session} row={row} />
    case 'summary':
      return <TurnSummary id={id} root={session.root} row={row} />
    case 'restore':
      return <Restored id={id} session={session} row={row} />
    case 'compaction':
      return <Compaction id={id} row={row} />
    case 'branch':
      return (
        <p className="marker">
          <GitBranch size={13} aria-hidden />
          {row.branch ? t('transcript.branch', { branch: row.branch }) : t('transcript.noBranch')}
        </p>
      )
    case 'model':
      return (
        <p className="marker">
          <Cpu size={13} aria-hidden />
          {t('transcript.model', { model: row.model })}
        </p>
      )
  }
}

export const TranscriptRow = memo(function TranscriptRow({ id, session }: RowProps): ReactNode {
  const row = useConversation(({ transcript }) => transcript.byId[id])
  if (!row) return null
  return (
    <div className={`row row-${row.kind}`} data-row={id}>
      <RowContent id={id} session={session} row={row} />
      {(row.kind === 'user' || (row.kind === 'assistant' && row.text.trim())) && (
        <MessageActions id={id} session={session} canRewind={row.kind === 'user'} />
      )}
    </div>
  )
})
