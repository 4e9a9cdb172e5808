import { TriangleAlert } from 'lucide-react'
import { type ReactNode, useEffect, useLayoutEffect } from 'react'
import { useTranslation } from 'react-i18next'
import type { Project } from '#contract/app-state'
import { GoalBar } from '../features/checks/GoalBar'
import { Composer } from '../features/composer/Composer'
import { Tray } from '../features/composer/Tray'
import { MergeBanner } from '../features/merging/MergeEntries'
import { BrokenSettingsBanner } from '../features/permissions/SettingsProblems'
import { TrustAgain } from '../features/projects/TrustDialog'
import { HeldBanner, SessionHeader } from '../features/sessions/SessionHeader'
import { MissingWorktree, WorktreeNotes } from '../features/worktrees/WorktreeNotes'
import { StartOptions } from '../features/worktrees/StartOptions'
import { reloadConversation, useConversation, watchSession } from '../state/session/conversation'
import { watchPermissions } from '../state/core/permissions'
import { loadBranch } from '../state/core/projects'
import type { SessionRef } from '../state/session/sessions'
import { useWorktree } from '../state/worktrees/worktrees'
import { Button } from '../ui/Button'
import { Loading } from '../ui/Loaded'
import { Placeholder } from '../ui/Placeholder'
import { RefusalText } from '../ui/RefusalText'
import { useLater } from './later'

export function SessionView({ project, session }: { project: Project; session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const loaded = useConversation((conversation) => conversation.loaded)
  const later = useLater()
  const problem = useConversation((conversation) => conversation.problem)
  const isMissing = useWorktree(session.root)?.isMissing === true
  useEffect(() => void loadBranch(session.root), [session.root])
  // Before paint, so that the session being left never shows under this one's title.
  useLayoutEffect(() => watchSession(session), [session])
  useLayoutEffect(() => watchPermissions(session), [session])

  if (problem) {
    return (
      <Placeholder icon={TriangleAlert} title={t('sessions.cannotOpen')}>
        <RefusalText refusal={problem} />
        <div className="actions">
          <Button onClick={reloadConversation}>{t('common.retry')}</Button>
        </div>
        {isMissing && <MissingWorktree root={session.root} />}
      </Placeholder>
    )
  }

  return (
    <main className="session">
      <SessionHeader session={session} />
      <div className="session-log">
        {loaded && later ? <later.Transcript session={session} /> : <Loading />}
      </div>
      <div className="session-dock">
        <div className="column">
          <HeldBanner session={session} />
          <BrokenSettingsBanner root={session.root} />
          <TrustAgain tab={project} root={session.root} />
          <WorktreeNotes session={session} />
          <MergeBanner root={session.root} />
          {later && <later.PendingQuestion session={session} Markdown={later.Markdown} />}
          {later && <later.SideQuestion session={session} Markdown={later.Markdown} />}
          <GoalBar session={session} />
          <Tray session={session} />
          {isMissing ? <MissingWorktree root={session.root} /> : <Composer session={session} />}
          {!isMissing && <StartOptions session={session} />}
        </div>
      </div>
    </main>
  )
}
