import { useEffect, useState } from 'react'
import { create } from 'zustand'
import type { CommandInput } from '#contract/commands'
import type { AppEvent } from '#contract/events'
import type { Method } from '#contract/merging'
import { useApp } from '../core/app-state'
import { onEvent, type Reply, request } from '../core/bridge'
import { perform } from '../core/refusals'
import { putSummary, refOf, showSession, useSessions } from '../session/sessions'
import { closeOverlay, showLatest } from '../core/view'

export type MergeProgress = Extract<AppEvent, { type: 'merge-progress' }>

type MergeAction =
  `merge.${'setBase' | 'include' | 'run' | 'stop' | 'saveConflict' | 'chooseSide' | 'finish' | 'abort' | 'keep' | 'openPullRequest'}`

/** What the user has filled in. It outlasts the dialog, which closes while the agent resolves conflicts. */
export interface MergeDraft {
  method?: Method
  message?: string
  check?: string
}

export const useMergeDrafts = create<Record<string, MergeDraft | undefined>>(() => ({}))

export function setMergeDraft(root: string, change: MergeDraft): void {
  useMergeDrafts.setState((drafts) => ({ [root]: { ...drafts[root], ...change } }))
}

export function actOnMerge<Name extends MergeAction>(
  name: Name,
  input: CommandInput<Name>,
): Promise<Reply<Name>> {
  return request(name, input)
}

/** The latest report of a worktree's merge. A new `attempt` starts afresh. */
export function useMergeProgress(root: string, attempt: number): MergeProgress | null {
  const [latest, setLatest] = useState<{ attempt: number; progress: MergeProgress } | null>(null)
  useEffect(
    () =>
      onEvent((event) => {
        if (event.type === 'merge-progress' && event.root === root) setLatest({ attempt, progress: event })
      }),
    [root, attempt],
  )
  return latest?.attempt === attempt ? latest.progress : null
}

/** The title of the worktree's earliest session, which says what its work is for. */
export function useTaskTitle(root: string): string | undefined {
  return useSessions(
    ({ byId }) =>
      Object.values(byId)
        .filter((summary) => summary.root === root && summary.title)
        .sort((one, other) => one.updatedAt - other.updatedAt)[0]?.title,
  )
}

/** Sends a message to the worktree's session that is on screen, or else its latest, or else a new one. */
export async function handToAgent(root: string, text: string): Promise<void> {
  const shown = useApp.getState().projects.map(({ sessionId }) => sessionId)
  const sessions = Object.values(useSessions.getState().byId)
    .filter((summary) => summary.root === root)
    .sort((one, other) => other.updatedAt - one.updatedAt)
  let summary = sessions.find(({ id }) => shown.includes(id)) ?? sessions[0]
  if (!summary) {
    const made = await perform('session.create', { root })
    if (!made.ok) return
    summary = made.value
    putSummary(summary)
  }
  if (!(await perform('session.send', { ...refOf(summary), text, when: 'queue' })).ok) return
  closeOverlay()
  await showSession(refOf(summary))
  showLatest()
}
