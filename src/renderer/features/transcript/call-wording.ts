import { BROWSER_ACTIONS } from '#contract/preview'
import { touchedPaths } from '#contract/results'
import type { CallRow } from '#contract/transcript'
import { relativeTo } from '../../ui/paths'

const ACTIONS = {
  Bash: 'run',
  Read: 'read',
  Write: 'write',
  Edit: 'edit',
  MultiEdit: 'edit',
  NotebookEdit: 'edit',
  apply_patch: 'edit',
  LS: 'list',
  Glob: 'find',
  Grep: 'search',
  TodoWrite: 'plan',
  AskUserQuestion: 'ask',
  TaskOutput: 'checkJob',
  TaskStop: 'endJob',
  ToolSearch: 'findTools',
  Undo: 'undo',
  Agent: 'delegate',
  Skill: 'skill',
  LSP: 'lookUp',
  WebFetch: 'fetch',
  WebSearch: 'searchWeb',
  EnterPlanMode: 'enterPlan',
  ExitPlanMode: 'propose',
} as const

type Action =
  | (typeof ACTIONS)[keyof typeof ACTIONS]
  | (typeof BROWSER_ACTIONS)[number]
  | 'create'
  | 'delete'
  | 'start'
  | 'other'

const actionsByTool = new Map<string, Action>(Object.entries(ACTIONS))

export function actionOf({ tool, action, details }: CallRow): Action {
  if (tool === 'Browser') return BROWSER_ACTIONS.find((name) => name === action) ?? 'other'
  if (details?.kind === 'edit' && details.created) return 'create'
  if (details?.kind === 'edit' && details.deleted) return 'delete'
  if (details?.kind === 'command' && details.ended === 'background') return 'start'
  return actionsByTool.get(tool) ?? 'other'
}

/** The past tense is kept for what did happen: a denied edit must not read "Edited". */
export function tenseOf({ status, details }: CallRow, running: boolean): 'planned' | 'running' | 'done' {
  if (status === 'open') return running ? 'running' : 'planned'
  return status === 'ok' || details?.kind === 'command' || details?.kind === 'plan' ? 'done' : 'planned'
}

export function subjectOf({ tool, subject, details }: CallRow, root: string): string {
  if (details?.kind === 'edit' || details?.kind === 'read') return touchedPaths(details).join(', ')
  if (details?.kind === 'job') return details.command
  if (tool === 'Bash') return subject
  if (subject === root || (tool === 'LS' && !subject)) return '.'
  return relativeTo(root, subject)
}
