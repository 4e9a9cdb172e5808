import { z } from 'zod'
import { create } from 'zustand'
import type { GoalRequest } from '#contract/goals'
import type { ImagePart } from '#contract/messages'
import { newWorktreeSchema, type StartChoices } from '#contract/worktrees'
import { useApp } from '../core/app-state'
import { takeAttachments } from '../session/attachments'
import { type Reply, request } from '../core/bridge'
import { defineDrafts, useDraftValue } from '../core/drafts'
import { rereadDisk } from '../review/disk'
import { getDraft, moveDraft, prependDraft } from '../session/drafts'
import { loadBranch } from '../core/projects'
import { perform } from '../core/refusals'
import {
  deleteSession,
  newSession,
  putSummary,
  toSessionRef,
  type SessionRef,
  showSession,
  shownSession,
  useSessions,
  whileMarked,
} from '../session/sessions'
import { showSetup } from '../core/setup'
import { canMakeWorktree, loadWorktrees, tabFor, useWorktrees } from './worktrees'

/** An empty session's task goes to a new worktree for each model. `null` is the session's own model. */
const startPlanSchema = newWorktreeSchema.extend({
  models: z.array(z.string().nullable()),
  branch: z.string().optional(),
})
export type StartPlan = z.infer<typeof startPlanSchema>

/** By session id. A session without one works where it is. */
const startPlans = defineDrafts('start', startPlanSchema)

export function getStartPlan(sessionId: string): StartPlan | undefined {
  return startPlans.get(sessionId)
}

export function useStartPlan(sessionId: string): StartPlan | undefined {
  return useDraftValue(startPlans, sessionId)
}

/** By session id: forks whose files may lack edits that the user had made by hand. */
export const useInexactForks = create<Record<string, boolean>>(() => ({}))

export function planStart(sessionId: string, plan: StartPlan | undefined): void {
  startPlans.set(sessionId, plan)
}

export function changePlan(sessionId: string, change: Partial<StartPlan>): void {
  planStart(sessionId, { models: [null], ...getStartPlan(sessionId), ...change })
}

function setupKey(root: string): string {
  return `setup:${tabFor(root)?.origin ?? root}`
}

/** The user chooses first if the set-up command is new, or if the worktree would lack uncommitted changes or submodules. */
function needsChoosing(root: string, { setup, uncommitted, hasSubmodules }: StartChoices): boolean {
  return uncommitted > 0 || hasSubmodules || (setup !== '' && setup !== localStorage.getItem(setupKey(root)))
}

/** Making a worktree takes a while, and a user who has switched sessions meanwhile is not switched back. */
function isOnScreen({ sessionId }: SessionRef): boolean {
  return shownSession(useApp.getState())?.sessionId === sessionId
}

/** `typed` goes back into the box if nothing was started. */
export async function startInWorktrees(
  session: SessionRef,
  text: string,
  plan: StartPlan & { goal?: GoalRequest },
  typed = text,
): Promise<void> {
  const { root, sessionId } = session
  if (useSessions.getState().making[sessionId]) return prependDraft(sessionId, typed)
  await whileMarked('making', sessionId, async () => {
    const images = takeAttachments(sessionId)
    const branch = plan.branch?.trim() || undefined
    const reply = await perform('worktree.start', {
      ...session,
      ...plan,
      branch,
      text: text.trimEnd(),
      images,
    })
    if (!reply.ok) return prependDraft(sessionId, typed, images)
    if (plan.setup !== undefined) localStorage.setItem(setupKey(root), plan.setup.trim())
    await loadWorktrees(root)
    for (const summary of reply.value) {
      // The session's events may have arrived before the reply.
      if (!(summary.id in useSessions.getState().byId)) putSummary(summary)
      showSetup(summary.root, true)
    }
    planStart(sessionId, undefined)
    const [first] = reply.value
    if (!first) return
    if (isOnScreen(session)) {
      moveDraft(sessionId, first.id)
      await showSession(toSessionRef(first))
    }
    // The empty session counts as busy until it is deleted, or the next new session would reuse it.
    if (!useSessions.getState().byId[sessionId]?.title && !getDraft(sessionId))
      await perform('session.delete', session)
  })
}

/** Shows an empty session. If it has no draft, an earlier choice to start in a worktree is cleared. */
export async function newSessionIn(root: string): Promise<void> {
  const session = await newSession(root)
  if (session && !getDraft(session.sessionId) && !getStartPlan(session.sessionId)?.branch)
    planStart(session.sessionId, undefined)
}

/** Shows an empty session that is set to start in a new worktree. */
export async function newWorktreeSession(
  root: string,
  task = '',
  images: readonly ImagePart[] = [],
): Promise<void> {
  const session = await newSession(root)
  if (!session) return
  changePlan(session.sessionId, {})
  prependDraft(session.sessionId, task, images)
}

/** `/worktree`: starts at once where there is nothing to choose. */
export async function startTask(session: SessionRef, task: string): Promise<void> {
  const { root } = session
  const choices = task ? await request('worktree.choices', { root }) : null
  const isPossible = canMakeWorktree(useWorktrees.getState(), root)
  if (choices?.ok && isPossible && !needsChoosing(root, choices.value))
    await startInWorktrees(session, task, { models: [null], setup: choices.value.setup }, `/worktree ${task}`)
  else await newWorktreeSession(root, task, takeAttachments(session.sessionId))
}

/** Takes an empty session's draft to another checkout. */
export async function moveDraftTo(root: string, session: SessionRef): Promise<void> {
  const there = await newSession(root)
  if (!there || there.sessionId === session.sessionId) return
  planStart(there.sessionId, undefined)
  moveDraft(session.sessionId, there.sessionId)
  deleteSession(session)
}

/** `draft` waits in the fork's box. */
export async function forkIntoWorktree(
  session: SessionRef,
  messageId?: string,
  draft = '',
  images: readonly ImagePart[] = [],
): Promise<void> {
  await whileMarked('making', session.sessionId, async () => {
    const reply = await perform('worktree.fork', { ...session, messageId })
    if (!reply.ok) return
    const { summary, isExact } = reply.value
    await loadWorktrees(session.root)
    putSummary(summary)
    showSetup(summary.root, true)
    useInexactForks.setState({ [summary.id]: !isExact })
    prependDraft(summary.id, draft, images)
    if (isOnScreen(session)) await showSession(toSessionRef(summary))
  })
}

export function dismissInexactFork(sessionId: string): void {
  useInexactForks.setState({ [sessionId]: false })
}

export async function makeFirstCommit(root: string): Promise<Reply<'worktree.firstCommit'>> {
  const reply = await request('worktree.firstCommit', { root })
  await Promise.all([loadWorktrees(root), loadBranch(root)])
  rereadDisk()
  return reply
}
