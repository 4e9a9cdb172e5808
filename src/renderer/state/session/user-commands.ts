import {
  BookMarked,
  Brain,
  CircleCheck,
  CircleDollarSign,
  CircleHelp,
  Cpu,
  Download,
  FilePlus,
  FoldVertical,
  FolderPlus,
  Gauge,
  GitBranchPlus,
  GitFork,
  History,
  ListChecks,
  type LucideIcon,
  Pencil,
  Plus,
  Puzzle,
  Redo2,
  Rewind,
  ScanSearch,
  Shield,
  Stethoscope,
  Target,
  Undo2,
} from 'lucide-react'
import { create } from 'zustand'
import { parseEffort } from '#contract/model-options'
import {
  isReplacedBySkill,
  parseUserCommand,
  type UserCommandCall,
  type UserCommandName,
} from '#contract/user-commands'
import { request } from '../core/bridge'
import { perform } from '../core/refusals'
import { showPanelTab } from '../core/panel'
import { addSessionFolder } from '../core/permissions'
import { type ExtensionSection, openOverlay } from '../core/view'
import { runTypedReview } from '../review/findings'
import { changePlan, startTask } from '../worktrees/worktree-start'
import { compact } from './context'
import { moveDraft, prependDraft } from './drafts'
import { getGoalDraft } from './goals'
import { openRewind, redo } from './rewind'
import { exportSession, forkSession, newSession, renameSession, type SessionRef } from './sessions'
import { planTask, sendGoal, sendMessage, setSessionModel } from './turns'

/** What a user command does in the window. */
interface WindowHandler {
  icon: LucideIcon
  run: (session: SessionRef, argument: string, when: 'now' | 'queue') => unknown
  /** By default the palette lists the command whenever a session is on screen. */
  palette?: 'after-first-message' | 'has-own-entry'
  /** A dialog takes the place of the argument, so text after the name makes an ordinary message. */
  usesDialog?: true
}

/** The id of the session whose model picker is open. */
export const useModelPicker = create<string | null>(() => null)

export function showModelPicker(sessionId: string | null): void {
  useModelPicker.setState(sessionId, true)
}

async function addFolder(session: SessionRef, typed: string): Promise<void> {
  const isAdded = await addSessionFolder(session, typed.replace(/^(["'])(.*)\1$/, '$2'))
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
  prependDraft(sessionId, task)
}

function openExtensions(section: ExtensionSection): WindowHandler {
  return { icon: Puzzle, run: () => openOverlay({ kind: 'extensions', section }) }
}

export const WINDOW_HANDLERS: Record<UserCommandName, WindowHandler> = {
  clear: { icon: Plus, palette: 'has-own-entry', run: ({ root }) => newSession(root) },
  resume: { icon: History, run: () => openOverlay({ kind: 'resume' }) },
  rename: {
    icon: Pencil,
    run: (session, title) =>
      title ? renameSession(session, title) : openOverlay({ kind: 'rename', sessionId: session.sessionId }),
  },
  model: {
    icon: Cpu,
    run: (session, model) => (model ? setSessionModel(session, model) : showModelPicker(session.sessionId)),
  },
  effort: { icon: Brain, run: chooseEffort },
  plan: { icon: ListChecks, run: planTask },
  goal: { icon: Target, run: runGoal },
  checks: { icon: CircleCheck, run: ({ root }) => openOverlay({ kind: 'checks', root }) },
  permissions: { icon: Shield, run: () => openOverlay({ kind: 'permissions' }) },
  sandbox: { icon: Shield, run: () => openOverlay({ kind: 'permissions', section: 'sandbox' }) },
  'add-dir': { icon: FolderPlus, run: addFolder },
  memory: { icon: BookMarked, usesDialog: true, run: () => openOverlay({ kind: 'memory' }) },
  init: { icon: FilePlus, run: (session, focus, when) => sendMessage(session, `/init ${focus}`, when) },
  compact: { icon: FoldVertical, palette: 'after-first-message', run: compact },
  context: { icon: Gauge, run: () => showPanelTab('context') },
  cost: { icon: CircleDollarSign, run: () => openOverlay({ kind: 'cost' }) },
  skills: openExtensions('skills'),
  agents: openExtensions('agents'),
  mcp: openExtensions('mcp'),
  hooks: openExtensions('hooks'),
  plugins: openExtensions('plugins'),
  review: { icon: ScanSearch, run: runTypedReview },
  undo: { icon: Undo2, palette: 'after-first-message', run: () => openRewind({ kind: 'turn' }) },
  redo: { icon: Redo2, palette: 'after-first-message', run: (session) => redo(session) },
  rewind: { icon: Rewind, palette: 'after-first-message', run: () => openRewind() },
  fork: { icon: GitFork, palette: 'after-first-message', run: (session) => forkSession(session) },
  worktree: { icon: GitBranchPlus, palette: 'has-own-entry', run: startInWorktree },
  export: { icon: Download, palette: 'after-first-message', usesDialog: true, run: exportSession },
  help: { icon: CircleHelp, palette: 'has-own-entry', run: () => openOverlay({ kind: 'help' }) },
  doctor: { icon: Stethoscope, run: () => openOverlay({ kind: 'doctor' }) },
}

/** Runs a typed command, or the user's own skill that has taken its name. */
export async function runTypedCommand(
  session: SessionRef,
  text: string,
  { name, argument }: UserCommandCall,
  when: 'now' | 'queue',
): Promise<void> {
  const isSkill = await isReplacedBySkill(text, async () => {
    const reply = await request('skills.list', { root: session.root })
    return reply.ok ? reply.value.items : []
  })
  await (isSkill ? sendMessage(session, text, when) : WINDOW_HANDLERS[name].run(session, argument, when))
}

/** Returns `null` for a message, such as a path or a sentence that only starts like a command. */
export function parseWindowCommand(text: string): UserCommandCall | null {
  const call = parseUserCommand(text)
  return call?.isWellFormed && !(call.argument && WINDOW_HANDLERS[call.name].usesDialog) ? call : null
}
