import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import {
  MAX_INPUT_CHARACTERS,
  MAX_SELECTION_CHARACTERS,
  type TerminalEvent,
  type TerminalSize,
  type TerminalSummary,
} from '#contract/terminal-commands'
import { type Refused, request } from './bridge'
import { appendBlock } from '../session/drafts'
import { showPanelTab } from './panel'
import { perform, showRefusal } from './refusals'
import type { SessionRef } from '../session/sessions'
import { closeOverlay, focusComposer } from './view'

export interface TerminalRef {
  root: string
  id: string
}

/** Each record is by root. */
interface Terminals {
  lists: Record<string, TerminalSummary[]>
  chosen: Record<string, string>
  opening: Record<string, boolean>
  problems: Record<string, Refused | undefined>
  /** Stays true until a terminal is on screen and has taken the focus. */
  wantsFocus: boolean
}

export const useTerminals = create<Terminals>()(
  persist((): Terminals => ({ lists: {}, chosen: {}, opening: {}, problems: {}, wantsFocus: false }), {
    name: 'terminals',
    partialize: ({ chosen }) => ({ chosen }),
  }),
)

const views = new Map<string, (data: string) => void>()

function put<Key extends Exclude<keyof Terminals, 'wantsFocus'>>(
  key: Key,
  root: string,
  value: Terminals[Key][string],
): void {
  useTerminals.setState((state) => ({ [key]: { ...state[key], [root]: value } }))
}

export function receiveTerminalEvent(event: TerminalEvent): void {
  if (event.type === 'terminal-output') views.get(event.view)?.(event.data)
  else put('lists', event.root, event.terminals)
}

export function setWantsFocus(wantsFocus: boolean): void {
  useTerminals.setState({ wantsFocus })
}

export function isInTerminal(target: EventTarget | null): boolean {
  return target instanceof Element && target.closest('.xterm') !== null
}

export function goToTerminal(): void {
  closeOverlay()
  if (showPanelTab('terminal')) setWantsFocus(true)
}

export function enterOrLeaveTerminal(): void {
  if (isInTerminal(document.activeElement)) focusComposer()
  else goToTerminal()
}

export function chooseTerminal({ root, id }: TerminalRef): void {
  put('chosen', root, id)
}

export async function openTerminal(root: string): Promise<void> {
  if (useTerminals.getState().opening[root]) return
  put('opening', root, true)
  const reply = await request('terminal.open', { root })
  if (reply.ok) chooseTerminal({ root, id: reply.value.id })
  else if (useTerminals.getState().lists[root]?.length) showRefusal(reply)
  put('problems', root, reply.ok ? undefined : reply)
  put('opening', root, false)
  if (!reply.ok) setWantsFocus(false)
}

/** Finds the worktree's terminals, and opens one if it has none. */
export async function loadTerminals(root: string): Promise<void> {
  const reply = await request('terminal.list', { root })
  put('lists', root, reply.ok ? reply.value : [])
  put('problems', root, reply.ok ? undefined : reply)
  if (reply.ok && reply.value.length === 0) await openTerminal(root)
}

export function restartTerminal(terminal: TerminalRef): void {
  setWantsFocus(true)
  void perform('terminal.restart', terminal)
}

export function closeTerminal(terminal: TerminalRef): void {
  void perform('terminal.close', terminal)
}

export function writeToTerminal(terminal: TerminalRef, data: string, isBinary?: boolean): void {
  if (data.length > MAX_INPUT_CHARACTERS) showRefusal({ code: 'paste-too-long', detail: '' })
  else void perform('terminal.write', { ...terminal, data, isBinary })
}

export function resizeTerminal(terminal: TerminalRef, size: TerminalSize): void {
  void request('terminal.resize', { ...terminal, size })
}

/** Gives `draw` the screen as it is and then all new output, until the returned function is called. */
export function showTerminal(
  terminal: TerminalRef,
  size: TerminalSize,
  draw: (data: string, onDrawn: () => void) => void,
): () => void {
  const at = { ...terminal, view: crypto.randomUUID() }
  views.set(at.view, (data) =>
    draw(data, () => void request('terminal.acknowledge', { ...at, characters: data.length })),
  )
  void perform('terminal.show', { ...at, size })
  return () => {
    views.delete(at.view)
    void request('terminal.hide', at)
  }
}

/** Adds output to the session's draft. Resolves to whether it did. */
export async function sendToAgent({ root, sessionId }: SessionRef, text: string): Promise<boolean> {
  if (text.length > MAX_SELECTION_CHARACTERS) {
    showRefusal({ code: 'selection-too-long', detail: '' })
    return false
  }
  const reply = await perform('terminal.quote', { root, text })
  if (!reply.ok) return false
  appendBlock(sessionId, reply.value)
  focusComposer()
  return true
}
