import type { ReactNode } from 'react'
import { Palette } from '../features/palette/Palette'
import { Permissions } from '../features/permissions/Permissions'
import { CloseProjectDialog } from '../features/projects/CloseProjectDialog'
import { RewindDialog } from '../features/rewind/RewindDialog'
import { DeleteDialog, RenameDialog } from '../features/sessions/SessionDialogs'
import { FirstRun } from '../features/settings/FirstRun'
import { Settings } from '../features/settings/Settings'
import { useApp } from '../state/app-state'
import { usableProject } from '../state/projects'
import { useSessions } from '../state/sessions'
import { useView } from '../state/view'

function Chosen(): ReactNode {
  const overlay = useView((view) => view.overlay)
  const summary = useSessions(({ byId }) =>
    overlay && 'sessionId' in overlay ? byId[overlay.sessionId] : undefined,
  )
  const project = useApp(usableProject)
  if (!overlay) return null
  switch (overlay.kind) {
    case 'palette':
    case 'resume':
      return <Palette key={overlay.kind} sessionsOnly={overlay.kind === 'resume'} />
    case 'settings':
      return <Settings />
    case 'permissions':
      return (
        project?.sessionId && (
          <Permissions
            key={project.sessionId}
            project={project}
            session={{ root: project.root, sessionId: project.sessionId }}
            section={overlay.section}
          />
        )
      )
    case 'rename':
      return summary && <RenameDialog summary={summary} />
    case 'close-project':
      return <CloseProjectDialog root={overlay.root} />
    case 'rewind':
      return (
        project?.sessionId && (
          <RewindDialog
            key={project.sessionId}
            session={{ root: project.root, sessionId: project.sessionId }}
            target={overlay.target}
          />
        )
      )
    case 'delete':
      return summary && <DeleteDialog summary={summary} />
  }
}

export function Overlays(): ReactNode {
  return (
    <>
      <Chosen />
      <FirstRun />
    </>
  )
}
