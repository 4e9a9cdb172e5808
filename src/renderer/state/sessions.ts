import { create } from 'zustand'
import { useShallow } from 'zustand/react/shallow'
import type { SessionSummary } from '#contract/events'
import { useApp } from './app-state'
import { type Refused, type Reply, request } from './bridge'
import { perform } from './refusals'
import { focusComposer } from './view'

export interface SessionRef {
  root: string
  sessionId: string
}

interface Sessions {
  byId: Record<string, SessionSummary>
  /** Projects whose next session is being made. They show no message box, so no text lands in the old one. */
  opening: Record<string, boolean>
  /** Why a project has no session to show. */
  problems: Record<string, Refused | undefined>
}

export const useSessions = create<Sessions>(() => ({ byId: {}, opening: {}, problems: {} }))

/** For each listing under way, the sessions that events have reported since, which it must not undo. */
const listings = new Set<Set<string>>()

export function refOf(summary: SessionSummary): SessionRef {
  return { root: summary.root, sessionId: summary.id }
}

function sessionsOf({ byId }: Sessions, root: string): SessionSummary[] {
  return Object.values(byId)
    .filter((summary) => summary.root === root)
    .sort((a, b) => b.updatedAt - a.updatedAt)
}

/** Newest first. */
export function useProjectSessions(root: string): SessionSummary[] {
  return useSessions(useShallow((state) => sessionsOf(state, root)))
}

export function putSummary(summary: SessionSummary): void {
  for (const reported of listings) reported.add(summary.id)
  useSessions.setState(({ byId }) => ({ byId: { ...byId, [summary.id]: summary } }))
}

export function dropSummary(sessionId: string): void {
  for (const reported of listings) reported.add(sessionId)
  useSessions.setState(({ byId: { [sessionId]: _dropped, ...byId } }) => ({ byId }))
}

export async function listSessions(root: string): Promise<Reply<'session.list'>> {
  const reported = new Set<string>()
  listings.add(reported)
  const reply = await request('session.list', { root })
  listings.delete(reported)
  if (!reply.ok) return reply

  const kept = Object.values(useSessions.getState().byId).filter(
    (one) => one.root !== root || reported.has(one.id),
  )
  const listed = reply.value.filter((one) => !reported.has(one.id))
  useSessions.setState({ byId: Object.fromEntries([...kept, ...listed].map((one) => [one.id, one])) })
  return reply
}

export async function showSession({ root, sessionId }: SessionRef): Promise<void> {
  // Switching before main confirms keeps the next keystroke out of the session being left.
  useApp.setState(({ projects }) => ({
    projects: projects.map((project) => (project.root === root ? { ...project, sessionId } : project)),
  }))
  focusComposer()
  await perform('project.showSession', { root, sessionId })
  if (useApp.getState().activeRoot !== root) await perform('project.activate', { root })
}

async function whileOpening(root: string, work: () => Promise<void>): Promise<void> {
  if (useSessions.getState().opening[root]) return
  const mark = (value: boolean): void =>
    useSessions.setState(({ opening }) => ({ opening: { ...opening, [root]: value } }))
  mark(true)
  await work()
  mark(false)
}

async function showMade(reply: Reply<'session.create'>): Promise<void> {
  if (!reply.ok) return
  putSummary(reply.value)
  await showSession(refOf(reply.value))
}

function setProblem(root: string, problem: Refused | undefined): void {
  useSessions.setState(({ problems }) => ({ problems: { ...problems, [root]: problem } }))
}

/** Puts a session on a project's screen: the recorded one, else the newest, else a new one. */
export function ensureSession(root: string): Promise<void> {
  return whileOpening(root, async () => {
    setProblem(root, undefined)
    const listed = await listSessions(root)
    if (!listed.ok) return setProblem(root, listed)

    const project = useApp.getState().projects.find((one) => one.root === root)
    const sessions = sessionsOf(useSessions.getState(), root)
    if (!project || sessions.some((one) => one.id === project.sessionId)) return

    const [newest] = sessions
    const found = newest ? { ok: true as const, value: newest } : await request('session.create', { root })
    if (!found.ok) return setProblem(root, found)
    putSummary(found.value)
    const recorded = await request('project.showSession', refOf(found.value))
    if (!recorded.ok) setProblem(root, recorded)
  })
}

export function newSession(root: string): void {
  const empty = sessionsOf(useSessions.getState(), root).find((one) => !one.title && one.status === 'idle')
  if (empty) void showSession(refOf(empty))
  else void whileOpening(root, async () => showMade(await perform('session.create', { root })))
}

/** Resolves with the copy, which is then on screen. */
export async function forkSession(session: SessionRef, messageId?: string): Promise<SessionRef | null> {
  let copy: SessionRef | null = null
  await whileOpening(session.root, async () => {
    const reply = await perform('session.fork', { ...session, messageId })
    if (reply.ok) copy = refOf(reply.value)
    await showMade(reply)
  })
  return copy
}

export const MAX_TITLE_CHARACTERS = 200

export function renameSession(session: SessionRef, title: string): void {
  void perform('session.rename', { ...session, title: title.trim().slice(0, MAX_TITLE_CHARACTERS) })
}

export function deleteSession(session: SessionRef): void {
  void perform('session.delete', session)
}
