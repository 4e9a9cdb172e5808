import { useEffect } from 'react'
import { newWorktree, runMenuAction } from '../state/core/actions'
import { useApp } from '../state/core/app-state'
import { openFind } from '../state/session/find'
import { togglePane } from '../state/core/panes'
import { activateNeighbour, activateProject, pickProject } from '../state/core/projects'
import { shownSession, showNeighbour } from '../state/session/sessions'
import { enterOrLeaveTerminal, isInTerminal } from '../state/core/terminal'
import { closeOverlay, focusComposer, openOverlay, toggleInbox, useView } from '../state/core/view'

function togglePalette(): void {
  if (useView.getState().overlay?.kind === 'palette') closeOverlay()
  else openOverlay({ kind: 'palette' })
}

function find(): void {
  const session = shownSession(useApp.getState())
  document.querySelector<HTMLInputElement>('.settings-search input')?.select()
  if (session && !useView.getState().overlay) openFind(session.sessionId)
}

/** With Ctrl, or Cmd on a Mac. */
const SHORTCUTS: Record<string, () => void> = {
  n: () => runMenuAction('new-session'),
  w: () => runMenuAction('close-project'),
  ',': () => runMenuAction('settings'),
  pagedown: () => showNeighbour(1),
  pageup: () => showNeighbour(-1),
  o: pickProject,
  f: find,
  k: togglePalette,
  l: focusComposer,
  b: () => togglePane('sidebar'),
  e: () => togglePane('panel'),
}

/** The same with Shift. */
const SHIFTED: Record<string, () => void> = {
  n: newWorktree,
  o: toggleInbox,
  f: () => openOverlay({ kind: 'resume' }),
}

function actionFor(event: KeyboardEvent): (() => void) | undefined {
  if (event.altKey) return undefined
  if (event.ctrlKey && event.code === 'Backquote') return enterOrLeaveTerminal
  if (event.ctrlKey && event.key === 'Tab') return () => activateNeighbour(event.shiftKey ? -1 : 1)

  const { platform, projects } = useApp.getState()
  // In a terminal, Ctrl with a letter is the shell's.
  const isPlainLetter = !event.shiftKey && /^[a-z]$/i.test(event.key)
  if (platform !== 'mac' && isPlainLetter && isInTerminal(event.target)) return undefined
  if (!(platform === 'mac' ? event.metaKey : event.ctrlKey)) return undefined
  const key = event.key.toLowerCase()
  if (event.shiftKey) return SHIFTED[key]
  // An editor has a search of its own.
  if (key === 'f' && event.target instanceof Element && event.target.closest('.monaco-editor'))
    return undefined
  const project = /^[1-9]$/.test(event.key) ? projects[Number(event.key) - 1] : undefined
  return project ? () => activateProject(project.root) : SHORTCUTS[key]
}

export function useShortcuts(): void {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      const action = actionFor(event)
      if (!action) return
      // This also keeps the native menu from acting on the same key.
      event.preventDefault()
      event.stopPropagation()
      if (!event.repeat) action()
    }
    window.addEventListener('keydown', onKeyDown, { capture: true })
    return () => window.removeEventListener('keydown', onKeyDown, { capture: true })
  }, [])
}

const IME_KEY_CODE = 229

/**
 * Keys that belong to an input method reach no handler at all: Enter confirms a candidate and Escape
 * drops it. Stopping them at the top covers every input, menu and dialog, the libraries' included.
 */
export function guardInputMethod(): void {
  window.addEventListener(
    'keydown',
    (event) => {
      // Some input methods end the composition first and leave only the key code to go by.
      if (event.isComposing || event.keyCode === IME_KEY_CODE) event.stopImmediatePropagation()
    },
    { capture: true },
  )
}
