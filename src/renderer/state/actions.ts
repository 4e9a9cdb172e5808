import type { MenuAction } from '#contract/events'
import { useApp } from './app-state'
import { closeProject, usableProject } from './projects'
import { newSession } from './sessions'
import { closeOverlay, openOverlay } from './view'

/** What the native menu, its keys and the palette have in common. */
export function runMenuAction(action: MenuAction): void {
  const state = useApp.getState()
  if (action === 'settings') return openOverlay({ kind: 'settings' })

  closeOverlay()
  const project = usableProject(state)
  if (action === 'new-session' && project) newSession(project.root)
  if (action === 'close-project' && state.activeRoot !== null) closeProject(state.activeRoot)
}
