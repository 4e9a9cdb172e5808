import type { MenuAction } from '#contract/events'
import { useApp } from './app-state'
import { closeProject, usableProject } from './projects'
import { newSession, useSessions } from './sessions'
import { closeOverlay, openOverlay } from './view'

/** Ctrl+W is a slip of the hand for anyone who deletes words with it, so work under way is asked about. */
export function askToCloseProject(root: string): void {
  const isAtWork = Object.values(useSessions.getState().byId).some(
    (summary) =>
      summary.root === root && (summary.status === 'working' || summary.status.startsWith('needs-')),
  )
  if (isAtWork) openOverlay({ kind: 'close-project', root })
  else closeProject(root)
}

/** What the native menu, its keys and the palette have in common. */
export function runMenuAction(action: MenuAction): void {
  const state = useApp.getState()
  if (action === 'settings') return openOverlay({ kind: 'settings' })

  closeOverlay()
  const project = usableProject(state)
  if (action === 'new-session' && project) newSession(project.root)
  if (action === 'close-project' && state.activeRoot !== null) askToCloseProject(state.activeRoot)
}
