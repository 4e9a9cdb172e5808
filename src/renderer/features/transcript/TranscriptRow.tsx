import {
  Cpu,
  Eraser,
  FileWarning,
  GitBranch,
  GitBranchPlus,
  GitFork,
  Import,
  Pin,
  Rewind,
  TriangleAlert,
  Webhook,
} from 'lucide-react'
import { memo, type ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { COPIED_NOTICE, DAMAGED_NOTICE } from '#contract/history'
import { useConversation } from '../../state/session/conversation'
import { GapList } from '../../ui/Restore'
import { relativeTo } from '../../ui/paths'
import { openOverlay } from '../../state/core/view'
import { Output } from '../../ui/Output'
import { useFold } from '../../state/core/reading'
import { Fold } from '../../ui/Fold'
import { formatTokens } from '../../ui/format'
import { pinMessage } from '../../state/session/context'
import { forkFrom, forkIntoWorktreeFrom, openRewind } from '../../state/session/rewind'
import { useCanMakeWorktree } from '../../state/worktrees/worktrees'
import { IconButton } from '../../ui/Button'
import { formatModel } from '../../ui/format'
import { BaselineAnswer } from './Baseline'
import { Call, MemoryWrite, Reads } from './Call'
import { Accepted, CheckRow, GoalEnd, GoalStart, SentBack } from './CheckRows'
import { FinishedReply } from './Reply'
import { Restored } from './Restored'
import { ReviewRow } from './ReviewRow'
import { ShellRow } from './ShellRow'
import { TurnEnd } from './TurnEnd'
import { TurnSummary } from './TurnSummary'
import { UserMessage } from './UserMessage'
import { Markdown } from './Markdown'
import type { RowProps } from './row-props'

function RowContent({ id, session, row }: RowProps): ReactNode {
  const { t } = useTranslation()
  const place = { id, session }
  switch (row.kind) {
    case 'user':
      return <UserMessage {...place} row={row} />
    case 'assistant':
      return <FinishedReply {...place} row={row} />
    case 'call':
      if (row.details?.kind === 'baseline') return <BaselineAnswer id={id} baseline={row.details.baseline} />
      return row.memory ? <MemoryWrite {...place} row={row} path={row.memory} /> : <Call {...place} />
    case 'notice':
      return <Notice source={row.source} text={row.text} />
    case 'unrecorded':
      return (
        <GapList
          gaps={row.gaps.map((gap) => ({ ...gap, path: gap.path && relativeTo(session.root, gap.path) }))}
        />
      )
    case 'check':
      return <CheckRow {...place} row={row} />
    case 'shell':
      return <ShellRow {...place} row={row} />
    case 'sent-back':
      return <SentBack {...place} row={row} />
    case 'goal':
      return <GoalStart {...place} row={row} />
    case 'goal-end':
      return <GoalEnd {...place} row={row} />
    case 'accepted':
      return <Accepted />
    case 'baseline':
      return <BaselineAnswer id={id} baseline={row} />
    case 'left-out':
      return <LeftOut root={session.root} files={row.files} />
    case 'reads':
      return <Reads {...place} row={row} />
    case 'end':
      return <TurnEnd {...place} row={row} />
    case 'summary':
      return <TurnSummary {...place} row={row} />
    case 'review':
      return <ReviewRow {...place} />
    case 'restore':
      return <Restored {...place} row={row} />
    case 'compaction':
      return <Compaction {...place} row={row} />
    case 'branch':
      return (
        <p className="marker">
          <GitBranch size={13} aria-hidden />
          {row.branch ? t('transcript.branch', { branch: row.branch }) : t('transcript.noBranch')}
        </p>
      )
    case 'fallback': {
      const names = { model: formatModel(row.model), replaced: formatModel(row.replaced) }
      return (
        <p className="marker" title={row.failure?.detail}>
          <Cpu size={13} aria-hidden />
          {t(row.failure ? 'picker.tookOver' : 'picker.isBack', names)}
        </p>
      )
    }
    case 'model':
      return (
        <p className="marker">
          <Cpu size={13} aria-hidden />
          {t('transcript.model', { model: formatModel(row.model) })}
        </p>
      )
  }
}

export const TranscriptRow = memo(function TranscriptRow({ id, session }: Omit<RowProps, 'row'>): ReactNode {
  const row = useConversation(({ transcript }) => transcript.byId[id])
  const isFirst = useConversation(({ transcript }) => transcript.order[0] === id)
  if (!row) return null
  return (
    <div className={`row row-${row.kind}`} data-row={id} data-first={isFirst || undefined}>
      <RowContent id={id} session={session} row={row} />
      {(row.kind === 'user' || (row.kind === 'assistant' && row.text.trim())) && (
        <MessageActions id={id} session={session} row={row} />
      )}
    </div>
  )
})

function LeftOut({ root, files }: { root: string; files: string[] }): ReactNode {
  const { t } = useTranslation()
  return (
    <p className="marker">
      <FileWarning size={13} aria-hidden />
      <span title={files.map((file) => relativeTo(root, file)).join('\n')}>
        {t('instructions.leftOut', { count: files.length })}
      </span>
      <button
        type="button"
        className="text-button"
        onClick={() => openOverlay({ kind: 'settings', section: 'memory' })}
      >
        {t('instructions.review')}
      </button>
    </p>
  )
}

/** A message for the user from a hook, or about a command that could not be run. */
function Notice({ source, text }: { source: string; text: string }): ReactNode {
  const { t } = useTranslation()
  if (source === COPIED_NOTICE)
    return (
      <p className="marker" title={text}>
        <Import size={13} aria-hidden />
        {t('history.copied')}
      </p>
    )
  const isDamage = source === DAMAGED_NOTICE
  const Icon = isDamage ? TriangleAlert : Webhook
  const label = source.startsWith('/') ? source : t('hooks.notice', { event: source })
  return (
    <div className="hook-notice">
      <p className="small-print muted">
        <Icon size={13} aria-hidden /> {isDamage ? t('history.damaged') : label}
      </p>
      <Output tail text={text} />
    </div>
  )
}

function Compaction({ id, row }: RowProps<'compaction'>): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(id)
  const sizes = t('context.sizes', { before: formatTokens(row.before), after: formatTokens(row.after) })
  if (row.text === null) {
    return (
      <p className="marker">
        <Eraser size={13} aria-hidden />
        {t('context.cleared')} · {sizes}
      </p>
    )
  }
  return (
    <Fold {...fold} summary={t(row.isFallback ? 'context.shortened' : 'context.summarised')} aside={sizes}>
      <div className="reasoning">
        <Markdown text={row.text} streaming={false} />
      </div>
    </Fold>
  )
}

function MessageActions({ id, session, row }: RowProps): ReactNode {
  const { t } = useTranslation()
  const canMakeWorktree = useCanMakeWorktree(session.root)
  const isPinned = useConversation(({ transcript }) => transcript.pinned.includes(id))
  return (
    <div className="message-actions">
      {canMakeWorktree && (
        <IconButton
          className="message-fork"
          icon={GitBranchPlus}
          label={t('worktrees.fork')}
          onClick={() => void forkIntoWorktreeFrom(session, id)}
        />
      )}
      <IconButton
        className="message-fork"
        icon={GitFork}
        label={t('rewind.forkHere')}
        onClick={() => void forkFrom(session, id)}
      />
      <IconButton
        className={isPinned ? 'message-pinned' : 'message-fork'}
        icon={Pin}
        label={t(isPinned ? 'context.unpin' : 'context.pin')}
        onClick={() => pinMessage(session, id, !isPinned)}
      />
      {row.kind === 'user' && (
        <IconButton
          icon={Rewind}
          label={t('rewind.confirm.message')}
          onClick={() => openRewind({ kind: 'message', message: id })}
        />
      )}
    </div>
  )
}
