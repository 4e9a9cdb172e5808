import type { JobSummary } from '#contract/events'
import { type Part, textPart } from '#contract/messages'
import type { Setup } from '#contract/worktrees'
import planModeNote from '#resources/prompts/plan-mode.md?raw'
import subagentTemplate from '#resources/prompts/subagent.md?raw'
import systemTemplate from '#resources/prompts/system.md?raw'
import unattendedNote from '#resources/prompts/unattended.md?raw'
import type { UncommittedChange } from '../git/status'

const MAX_LISTED_CHANGES = 40
const MAX_COMMIT_CHARACTERS = 120

/** Only what holds for the whole session belongs here, since the system prompt is frozen. */
export type SystemFacts = Record<'root' | 'platform' | 'shell', string>

export function subagentPrompt(facts: SystemFacts): string {
  return systemPrompt(facts, subagentTemplate)
}

export function systemPrompt(facts: SystemFacts, template = systemTemplate): string {
  const values = new Map(Object.entries(facts))
  return template.replace(/\{\{(\w+)\}\}/g, (_, name: string) => values.get(name) ?? '').trim()
}

/** Marks text as coming from Coppice and not from the user. */
export function contextPart(text: string): Part {
  return textPart(`<context>\n${text}\n</context>`)
}

export function attendanceText(unattended: boolean): string {
  return unattended
    ? unattendedNote.trim()
    : 'The user is at the window again and can approve calls and answer.'
}

export function planModeText(isOn: boolean): string {
  return isOn ? planModeNote.trim() : 'Plan mode is off. You can make changes again.'
}

export function foldersText(folders: readonly string[]): string {
  return folders.length > 0
    ? `Besides the project folder, the workspace includes:\n${folders.join('\n')}`
    : 'The workspace is the project folder alone again.'
}

export function scratchText(folder: string, hasMoved: boolean): string {
  const text = `Keep temporary files in your scratch space, ${folder}. Commands and file tools also reach it as $TMPDIR and /tmp. It needs no approval, and is removed when Coppice exits.`
  return hasMoved ? `${text} It is new: your earlier scratch files are not in it.` : text
}

export interface WorktreeFacts {
  root: string
  origin: string
  variables: Record<string, string>
  setup: Setup | null
}

export function worktreeText({ root, origin, variables, setup }: WorktreeFacts): string {
  const ports = Object.entries(variables).map(([name, value]) => `${name}=${value}`)
  return [
    `You work in ${root}, a git worktree of ${origin}. Do all your work here, whatever folder earlier messages name. Other sessions work in other worktrees, and the user merges your branch.`,
    ...(ports.length > 0
      ? [`Commands get this worktree's own free ports: ${ports.join(', ')}. Start servers on those.`]
      : []),
    ...(setup && setup.status !== 'passed'
      ? [`Its set-up command did not succeed, so dependencies may be missing: ${setup.command}`]
      : []),
  ].join('\n')
}

export interface ProjectFacts {
  today: string
  branch: string | null
  /** What git reported, or why it was not asked or could not answer. */
  git: { changes: UncommittedChange[]; commits: string[] } | { unknown: string }
}

export function projectText({ today, branch, git }: ProjectFacts): string {
  const lines = [`Today is ${today}.`]
  if (branch === null) return [...lines, 'The project is not a git repository.'].join('\n')

  lines.push(`Git branch: ${branch}`)
  if ('unknown' in git)
    return [...lines, `Uncommitted changes and commits are unknown: ${git.unknown}`].join('\n')

  const unlisted = git.changes.length - MAX_LISTED_CHANGES
  return [
    ...lines,
    git.changes.length > 0 ? "Uncommitted changes, which are the user's work:" : 'No uncommitted changes.',
    ...git.changes.slice(0, MAX_LISTED_CHANGES).map(({ code, path }) => `${code} ${path}`),
    ...(unlisted > 0 ? [`and ${unlisted} more`] : []),
    git.commits.length > 0 ? 'Recent commits:' : 'No commits yet.',
    ...git.commits.map((commit) => commit.slice(0, MAX_COMMIT_CHARACTERS)),
  ].join('\n')
}

export function branchText(before: string | undefined, now: string): string {
  const change = before ? `has changed from ${before} to ${now}` : `is now ${now}`
  return `The git branch ${change}. Files may differ from what you read earlier.`
}

export function jobsText(jobs: readonly JobSummary[]): string {
  const ending = (job: JobSummary): string =>
    job.status === 'stopped' ? 'was stopped' : `exited with code ${job.exitCode ?? 'unknown'}`
  return jobs.map((job) => `Background job ${job.id} ${ending(job)}: ${job.command}`).join('\n')
}

export function continueText(wasRepeating: boolean): string {
  return wasRepeating
    ? 'You were paused for repeating the same calls with the same results. The user wants you to go on. Try another way, or say what blocks you.'
    : 'The user wants you to go on from where you stopped.'
}
