import { TriangleAlert } from 'lucide-react'
import { type ReactNode, useEffect, useMemo } from 'react'
import { useTranslation } from 'react-i18next'
import type { Project } from '#contract/app-state'
import { Sidebar } from '../features/sessions/Sidebar'
import { ensureSession, type SessionRef, useSessions } from '../state/sessions'
import { Button } from '../ui/Button'
import { Placeholder } from '../ui/Placeholder'
import { RefusalText } from '../ui/RefusalText'
import { Panes } from './Panes'
import { SessionView } from './SessionView'
import { SidePanel } from './SidePanel'
import { StatusBar } from './StatusBar'

function useShownSession({ root, sessionId }: Project): SessionRef | null {
  const known = useSessions(({ byId }) => sessionId !== null && sessionId in byId)
  const opening = useSessions((state) => state.opening[root] === true)
  const stuck = useSessions(({ problems }) => problems[root] !== undefined)

  useEffect(() => {
    if (!known && !opening && !stuck) void ensureSession(root)
  }, [root, known, opening, stuck])

  return useMemo(
    () => (sessionId !== null && known && !opening ? { root, sessionId } : null),
    [root, sessionId, known, opening],
  )
}

function NoSession({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const problem = useSessions(({ problems }) => problems[root])
  if (!problem) return <p className="pane-note appears-late">{t('common.loading')}</p>
  return (
    <Placeholder icon={TriangleAlert} title={t('sessions.cannotOpen')}>
      <RefusalText refusal={problem} />
      <div className="actions">
        <Button onClick={() => void ensureSession(root)}>{t('common.retry')}</Button>
      </div>
    </Placeholder>
  )
}

export function ProjectView({ project }: { project: Project }): ReactNode {
  const session = useShownSession(project)
  return (
    <>
      <Panes
        sidebar={<Sidebar project={project} />}
        panel={session && <SidePanel key={session.sessionId} session={session} />}
      >
        {session ? (
          <SessionView key={session.sessionId} project={project} session={session} />
        ) : (
          <NoSession root={project.root} />
        )}
      </Panes>
      <StatusBar root={project.root} />
    </>
  )
}
