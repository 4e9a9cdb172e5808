import { TriangleAlert } from 'lucide-react'
import { type ReactNode, useEffect, useMemo } from 'react'
import { useTranslation } from 'react-i18next'
import type { Project } from '#contract/app-state'
import { MergeAllButton } from '../features/merging/MergeEntries'
import { Sidebar } from '../features/sessions/Sidebar'
import { useWatchConflicts } from '../state/worktrees/merging'
import { ensureSession, type SessionRef, useSessions } from '../state/session/sessions'
import { useRoots, useWorktree } from '../state/worktrees/worktrees'
import { Button } from '../ui/Button'
import { Loading } from '../ui/Loaded'
import { Placeholder } from '../ui/Placeholder'
import { RefusalText } from '../ui/RefusalText'
import { useLater } from './later'
import { Panes } from './Panes'
import { SessionView } from './SessionView'
import { StatusBar } from './StatusBar'

function useTabSession(project: Project): SessionRef | null {
  const { root, origin, sessionId } = project
  const roots = useRoots(project)
  const worksIn = useSessions(({ byId }) => byId[sessionId ?? '']?.root)
  // The sessions of a worktree that was archived or removed go with it.
  const known = worksIn !== undefined && roots.includes(worksIn)
  const opening = useSessions((state) => state.opening[root] === true)
  const stuck = useSessions(({ problems }) => problems[root] !== undefined)

  useEffect(() => {
    if (!known && !opening && !stuck) void ensureSession(root, origin)
  }, [root, origin, known, opening, stuck])

  return useMemo(
    () => (sessionId !== null && known && !opening ? { root: worksIn, sessionId } : null),
    [worksIn, sessionId, known, opening],
  )
}

function NoSession({ project: { root, origin } }: { project: Project }): ReactNode {
  const { t } = useTranslation()
  const problem = useSessions(({ problems }) => problems[root])
  if (!problem) return <Loading />
  return (
    <Placeholder icon={TriangleAlert} title={t('sessions.cannotOpen')}>
      <RefusalText refusal={problem} />
      <div className="actions">
        <Button onClick={() => void ensureSession(root, origin)}>{t('common.retry')}</Button>
      </div>
    </Placeholder>
  )
}

export function ProjectView({ project }: { project: Project }): ReactNode {
  const session = useTabSession(project)
  const later = useLater()
  useWatchConflicts(project.origin)
  const isMissing = useWorktree(session?.root ?? project.root)?.isMissing === true
  return (
    <>
      <Panes
        sidebar={
          <Sidebar project={project}>
            <MergeAllButton origin={project.origin} />
          </Sidebar>
        }
        panel={
          later && session && !isMissing && <later.SidePanel key={session.sessionId} session={session} />
        }
      >
        {session ? (
          <SessionView key={session.sessionId} project={project} session={session} />
        ) : (
          <NoSession project={project} />
        )}
      </Panes>
      <StatusBar root={session?.root ?? project.root} />
    </>
  )
}
