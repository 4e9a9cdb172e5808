import {
  Activity,
  BookMarked,
  Brain,
  CircleCheck,
  CircleDollarSign,
  CircleHelp,
  Cpu,
  Download,
  FileDiff,
  FilePlus,
  FoldVertical,
  FolderPlus,
  Gauge,
  GitBranchPlus,
  GitFork,
  History,
  ListChecks,
  type LucideIcon,
  MessageCircleQuestion,
  Pencil,
  Plus,
  Puzzle,
  Redo2,
  Rewind,
  ScanSearch,
  Settings,
  Shield,
  Stethoscope,
  Target,
  Undo2,
} from 'lucide-react'
import { create } from 'zustand'
import { parseEffort } from '#contract/model-options'
import { escapeShellCommand, unquote, type UserCommandName } from '#contract/user-commands'
import { request } from '../core/bridge'
import { perform } from '../core/refusals'
import { setPanelView, showPanelTab } from '../core/panel'
import { addSessionFolder } from '../core/permissions'
import { type ExtensionSection, openOverlay, openSettings } from '../core/view'
import { runTypedReview } from '../review/findings'
import { changePlan, startTask } from '../worktrees/worktree-start'
import { compact } from './context'
import { isWorking, useConversation } from './conversation'
import { moveDraft, prependDraft } from './drafts'
import { getGoalDraft } from './goals'
import { openRewind, redo } from './rewind'
import { exportSession, forkSession, newSession, renameSession, type SessionRef } from './sessions'
import { askSideQuestion, planTask, queueCommand, sendGoal, sendMessage, setSessionModel } from './turns'

/** What a user command does in the window. */
interface WindowHandler {
  icon: LucideIcon
  run: (session: SessionRef, argument: string, when: 'now' | 'queue') => unknown
  /** By default the palette lists the command whenever a session is on screen. */
  palette?: 'after-first-message' | 'has-own-entry'
  /** A dialog takes the place of the argument. */
  usesDialog?: true
  /** The argument becomes a message, so the attachments go with it. */
  sendsMessage?: true
  /** When it is queued, it waits for its turn. Commands that only show something never wait. */
  waits?: 'always' | 'with-argument'
}

/** The id of the session whose model picker is open. */
export const useModelPicker = create<string | null>(() => null)

export function showModelPicker(sessionId: string | null): void {
  useModelPicker.setState(sessionId, true)
}

async function addFolder(session: SessionRef, typed: string): Promise<void> {
  const isAdded = await addSessionFolder(session, unquote(typed))
  if (!isAdded && typed) prependDraft(session.sessionId, `/add-dir ${typed}`)
}

function chooseEffort(session: SessionRef, typed: string): void {
  const effort = parseEffort(typed)
  if (effort === undefined) showModelPicker(session.sessionId)
  else void perform('session.setEffort', { ...session, effort })
}

function runGoal(session: SessionRef, task: string, when: 'now' | 'queue'): Promise<unknown> {
  return task === 'accept' || task === 'cancel'
    ? perform(`goal.${task}`, session)
    : sendGoal(session, task, when)
}

/** With the Goal switch on, the task and the goal's options wait in a new session that starts in a worktree. */
async function startInWorktree(session: SessionRef, task: string): Promise<void> {
  if (!getGoalDraft(session.sessionId).isOn) return startTask(session, task)
  const { sessionId } = (await newSession(session.root)) ?? session
  if (sessionId !== session.sessionId) moveDraft(session.sessionId, sessionId)
  changePlan(sessionId, {})
  prependDraft(sessionId, escapeShellCommand(task))
}

function openExtensions(section: ExtensionSection): WindowHandler {
  return { icon: Puzzle, run: () => openSettings({ section }) }
}

/** A summary cannot be written during a turn, so it waits for the turn's end. */
function compactWhenIdle(session: SessionRef, focus: string): Promise<void> {
  return isWorking(useConversation.getState())
    ? queueCommand(session, `/compact ${focus}`)
    : compact(session, focus)
}

/** What is uncommitted. Without git, what the session has changed. */
async function showDiff(session: SessionRef): Promise<void> {
  const reply = await request('changes.list', { ...session, scope: { kind: 'uncommitted' } })
  const kind = reply.ok && !reply.value.unavailable ? 'uncommitted' : 'session'
  setPanelView(session.sessionId, { scope: { kind }, changed: null })
  showPanelTab('changes')
}

export const WINDOW_HANDLERS: Record<UserCommandName, WindowHandler> = {
  clear: { icon: Plus, waits: 'always', palette: 'has-own-entry', run: ({ root }) => newSession(root) },
  resume: { icon: History, run: () => openOverlay({ kind: 'resume' }) },
  rename: {
    icon: Pencil,
    waits: 'with-argument',
    run: (session, title) =>
      title
        ? void renameSession(session, title)
        : openOverlay({ kind: 'rename', sessionId: session.sessionId }),
  },
  model: {
    icon: Cpu,
    waits: 'with-argument',
    run: (session, model) => (model ? setSessionModel(session, model) : showModelPicker(session.sessionId)),
  },
  effort: { icon: Brain, waits: 'with-argument', run: chooseEffort },
  plan: { icon: ListChecks, sendsMessage: true, waits: 'always', run: planTask },
  goal: { icon: Target, sendsMessage: true, run: runGoal },
  btw: { icon: MessageCircleQuestion, run: askSideQuestion },
  checks: { icon: CircleCheck, run: () => openSettings({ section: 'checks' }) },
  permissions: { icon: Shield, run: () => openSettings({ section: 'permissions' }) },
  sandbox: { icon: Shield, run: () => openSettings({ section: 'sandbox' }) },
  'add-dir': { icon: FolderPlus, waits: 'with-argument', run: addFolder },
  memory: { icon: BookMarked, usesDialog: true, run: () => openSettings({ section: 'memory' }) },
  init: {
    icon: FilePlus,
    sendsMessage: true,
    run: (session, focus, when) => sendMessage(session, `/init ${focus}`, when),
  },
  compact: { icon: FoldVertical, waits: 'always', palette: 'after-first-message', run: compactWhenIdle },
  context: { icon: Gauge, run: () => showPanelTab('context') },
  cost: { icon: CircleDollarSign, run: () => openOverlay({ kind: 'cost' }) },
  skills: openExtensions('skills'),
  agents: openExtensions('agents'),
  mcp: openExtensions('mcp'),
  hooks: openExtensions('hooks'),
  plugins: openExtensions('plugins'),
  diff: { icon: FileDiff, run: showDiff },
  review: { icon: ScanSearch, waits: 'always', run: runTypedReview },
  undo: {
    icon: Undo2,
    waits: 'always',
    palette: 'after-first-message',
    run: () => openRewind({ kind: 'turn' }),
  },
  redo: { icon: Redo2, waits: 'always', palette: 'after-first-message', run: (session) => redo(session) },
  rewind: { icon: Rewind, waits: 'always', palette: 'after-first-message', run: () => openRewind() },
  fork: {
    icon: GitFork,
    waits: 'always',
    palette: 'after-first-message',
    run: (session) => forkSession(session),
  },
  worktree: {
    icon: GitBranchPlus,
    sendsMessage: true,
    waits: 'always',
    palette: 'has-own-entry',
    run: startInWorktree,
  },
  export: {
    icon: Download,
    waits: 'always',
    palette: 'after-first-message',
    usesDialog: true,
    run: exportSession,
  },
  status: { icon: Activity, run: () => openOverlay({ kind: 'status' }) },
  config: { icon: Settings, palette: 'has-own-entry', run: (_, search) => openSettings({ search }) },
  help: { icon: CircleHelp, palette: 'has-own-entry', run: () => openOverlay({ kind: 'help' }) },
  doctor: { icon: Stethoscope, run: () => openOverlay({ kind: 'doctor' }) },
}
