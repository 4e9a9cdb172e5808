import { create } from 'zustand'
import type { ChosenMode, Mode } from '#contract/permissions'
import { useConversation, whenAnswered } from './conversation'
import { perform } from '../core/refusals'
import type { SessionRef } from './sessions'

interface Choice {
  sessionId: string
  mode: ChosenMode
}

/** A choice that main has not confirmed yet. The next Shift+Tab counts on from it. */
const usePending = create<{ choice: Choice | null }>(() => ({ choice: null }))

/** Changes go to main one at a time, so that the last change wins. */
let lastChange: Promise<unknown> = Promise.resolve()
/** A Shift+Tab waits until the session's modes are known. */
let lastCycle: Promise<void> = Promise.resolve()

/** A message that is sent after Shift+Tab has to wait for the mode change. */
export async function modeChangesSent(): Promise<void> {
  await lastCycle
  await lastChange
}

export function useMode({ sessionId }: SessionRef): Mode {
  const confirmed = useConversation(({ state }) => state.mode)
  return usePending(({ choice }) => (choice?.sessionId === sessionId ? choice.mode : confirmed))
}

/** Resolves with whether the mode was taken. */
export async function setMode(session: SessionRef, mode: ChosenMode): Promise<boolean> {
  const choice = { sessionId: session.sessionId, mode }
  usePending.setState({ choice })
  const change = lastChange.then(() => perform('permissions.setMode', { ...session, mode }))
  lastChange = change
  const { ok } = await change
  const settle = (): void => usePending.setState((now) => (now.choice === choice ? { choice: null } : now))
  if (!ok || useConversation.getState().state.mode === mode) {
    settle()
    return ok
  }
  // The reply arrived before the event with the new state.
  const stop = useConversation.subscribe(({ state }, before) => {
    if (state === before.state) return
    stop()
    settle()
  })
  return true
}

export function cycleMode(session: SessionRef): void {
  lastCycle = whenAnswered(session).then(() => takeNextMode(session))
}

function takeNextMode(session: SessionRef): void {
  const { choice } = usePending.getState()
  const { answeredFor, state } = useConversation.getState()
  if (answeredFor !== session.sessionId) return
  const { mode, modes } = state
  const current = choice?.sessionId === session.sessionId ? choice.mode : mode
  const next = modes[(modes.findIndex((one) => one === current) + 1) % modes.length]
  if (next) void setMode(session, next)
}
