import './session-header.css'
import { CircleCheck, Columns3, GitBranchPlus, Loader, Lock } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { runChecks, useChecks } from '../../state/session/checks'
import { useConversation } from '../../state/session/conversation'
import { openMerge, useConflictStatus } from '../../state/worktrees/merging'
import { useBranches } from '../../state/core/projects'
import { forkSession, type SessionRef, useSessions } from '../../state/session/sessions'
import { forkWithDraft } from '../../state/session/turns'
import { forkIntoWorktree } from '../../state/worktrees/worktree-start'
import {
  openComparison,
  useCanMakeWorktree,
  useTrialWorktrees,
  useWorktree,
} from '../../state/worktrees/worktrees'
import { Button, IconButton } from '../../ui/Button'
import { MergedMark } from './MergedMark'

function RunChecks({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const isRequested = useChecks(({ requested }) => requested[session.sessionId])
  return (
    <Button
      className="session-checks"
      aria-label={t('checks.run')}
      aria-disabled={isRequested}
      title={t('checks.runMeaning')}
      onClick={() => isRequested || void runChecks(session)}
    >
      {isRequested ? (
        <Loader className="spinner" size={14} aria-hidden />
      ) : (
        <CircleCheck size={14} aria-hidden />
      )}
      <span>{t('checks.run')}</span>
    </Button>
  )
}

export function SessionHeader({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const title = useSessions(({ byId }) => byId[session.sessionId]?.title)
  const branch = useBranches((branches) => branches[session.root])
  const worktree = useWorktree(session.root)
  const place = worktree && worktree.kind !== 'main' ? worktree.name : branch
  const isMerged = useConflictStatus(session.root)?.isMerged
  const canMakeWorktree = useCanMakeWorktree(session.root)
  const hasRivals = useTrialWorktrees(session.root).length > 0
  // A held session has its Fork button in the banner.
  const canFork = useConversation(
    ({ transcript, state }) => transcript.order.length > 0 && !state.heldElsewhere,
  )
  return (
    <header className="session-header">
      <h1 className="truncate">{title || t('sessions.untitled')}</h1>
      {place && <code className="truncate muted">{place}</code>}
      {isMerged && <MergedMark />}
      {!worktree?.isMissing && <RunChecks session={session} />}
      {hasRivals && (
        <Button icon={Columns3} onClick={() => openComparison(session.root)}>
          {t('compare.open')}
        </Button>
      )}
      {canFork && !worktree?.isMissing && (
        <div className="session-fork">
          <Button title={t('sessions.forkHint')} onClick={() => void forkSession(session)}>
            {t('sessions.fork')}
          </Button>
          {canMakeWorktree && (
            <IconButton
              icon={GitBranchPlus}
              label={t('worktrees.fork')}
              onClick={() => void forkIntoWorktree(session)}
            />
          )}
        </div>
      )}
      {worktree && worktree.kind !== 'main' && !worktree.isMissing && (
        <Button aria-label={t('merge.buttonName')} onClick={() => openMerge(session.root)}>
          {t('merge.button')}
        </Button>
      )}
    </header>
  )
}

export function HeldBanner({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const held = useConversation(({ state }) => state.heldElsewhere)
  if (!held) return null
  return (
    <div className="held-banner" role="status">
      <Lock className="needs-you" size={15} aria-hidden />
      <p>{t('sessions.held')}</p>
      <Button onClick={() => void forkWithDraft(session)}>{t('sessions.fork')}</Button>
    </div>
  )
}
