import type { AppState } from '#contract/app-state'
import type { AppEvent, SessionSummary } from '#contract/events'
import { runMenuAction } from './actions'
import { useApp } from './app-state'
import { onEvent } from './bridge'
import { receiveSessionEvent } from './conversation'
import { setDraft } from './drafts'
import { isUsable, loadBranch } from './projects'
import { readingPositions } from './reading'
import { perform } from './refusals'
import { dropSummary, listSessions, putSummary, useSessions } from './sessions'

function usableRoots(state: AppState): string[] {
  return state.projects.filter(isUsable).map((project) => project.root)
}

function refreshProject(root: string): void {
  void listSessions(root)
  void loadBranch(root)
}

function receiveAppState(state: AppState): void {
  const known = usableRoots(useApp.getState())
  useApp.setState(state)
  for (const root of usableRoots(state)) if (!known.includes(root)) refreshProject(root)
}

function receiveSummary(summary: SessionSummary): void {
  const before = useSessions.getState().byId[summary.id]
  putSummary(summary)
  // A command may have switched the branch, and so may the user between two turns.
  const commandEnded = Boolean(before?.activity) && !summary.activity
  if (commandEnded || before?.status !== summary.status) void loadBranch(summary.root)
}

function receive(event: AppEvent): void {
  switch (event.type) {
    case 'app':
      return receiveAppState(event.state)
    case 'session':
      return receiveSessionEvent(event.sessionId, event.seq, event.event)
    case 'summary':
      return receiveSummary(event.summary)
    case 'session-deleted':
      setDraft(event.sessionId, '')
      readingPositions.delete(event.sessionId)
      return dropSummary(event.sessionId)
    case 'menu':
      return runMenuAction(event.action)
  }
}

/** Routes main's events to the stores, and resolves once the app's state is known. */
export async function connect(): Promise<void> {
  onEvent(receive)
  // The command line and git change things behind the window's back.
  window.addEventListener('focus', () => usableRoots(useApp.getState()).forEach(refreshProject))
  const reply = await perform('app.state', {})
  if (reply.ok) receiveAppState(reply.value)
}
