import os from 'node:os'
import type { Entry, EntryBody, EntryOf } from '#contract/entries'
import type { JobSummary } from '#contract/events'
import { errorMessage } from '#contract/errors'
import type { Setup } from '#contract/worktrees'
import {
  attendanceText,
  branchText,
  contextPart,
  continueText,
  foldersText,
  jobsText,
  planModeText,
  type ProjectFacts,
  projectText,
  scratchText,
  type SystemFacts,
  systemPrompt,
  worktreeText,
} from '../../agent/prompt'
import { recentCommits } from '../../git/log'
import { uncommittedChanges } from '../../git/status'
import { latest, entriesInContext } from '../../history/queries'
import type { Policy } from '../../permissions/policy'
import { sha256 } from '../../system/storage/blobs'
import { instructionsEntry } from './instructions'
import { memoryEntry } from './memory'
import type { Project } from '../../projects/project'
import type { Services } from '../../projects/services'

const RECENT_COMMITS = 5
const PLATFORM_NAMES: Partial<Record<NodeJS.Platform, string>> = {
  linux: 'Linux',
  darwin: 'macOS',
  win32: 'Windows',
}

type Topic = EntryOf<'context'>['topic']

function contextEntry(topic: Topic, text: string, value?: string): EntryBody {
  return { type: 'context', topic, parts: [contextPart(text)], value }
}

function lastTold(path: readonly Entry[], ...topics: Topic[]): EntryOf<'context'> | undefined {
  return latest(entriesInContext(path), 'context', (entry) => topics.includes(entry.topic))
}

async function gitFacts({ git }: Project, signal: AbortSignal): Promise<ProjectFacts['git']> {
  if (!git) return { unknown: 'the folder is not trusted, so git was not run.' }
  try {
    const [changes, commits] = await Promise.all([
      uncommittedChanges(git, signal),
      recentCommits(git, RECENT_COMMITS, signal),
    ])
    return { changes, commits }
  } catch (error) {
    return { unknown: errorMessage(error) }
  }
}

export async function systemFacts({ root }: Project, services: Services): Promise<SystemFacts> {
  const platform = `${PLATFORM_NAMES[process.platform] ?? process.platform} (${os.arch()})`
  return { root, platform, shell: (await services.shell()).label }
}

async function systemEntry(project: Project, services: Services): Promise<EntryBody> {
  return { type: 'system', text: systemPrompt(await systemFacts(project, services)) }
}

async function projectEntry(project: Project, signal: AbortSignal): Promise<EntryBody> {
  const branch = await project.branch()
  const git = branch === null ? { changes: [], commits: [] } : await gitFacts(project, signal)
  return contextEntry(
    'project',
    projectText({ today: new Date().toDateString(), branch, git }),
    branch ?? undefined,
  )
}

function attendanceEntry(path: readonly Entry[], { unattended }: Services): EntryBody | null {
  const attendance = unattended ? 'unattended' : 'attended'
  const told = lastTold(path, 'attendance')?.value ?? 'attended'
  return told === attendance ? null : contextEntry('attendance', attendanceText(unattended), attendance)
}

/** What the model has to be told as a turn begins: all of it the first time, later only what changed. */
export async function turnBriefing(
  path: readonly Entry[],
  project: Project,
  services: Services,
  signal: AbortSignal,
): Promise<EntryBody[]> {
  await project.readSettings()
  const entries = await Promise.all([
    latest(path, 'system') ? null : systemEntry(project, services),
    lastTold(path, 'project') ? null : projectEntry(project, signal),
    instructionsEntry(entriesInContext(path), project, services),
    memoryEntry(path, project, services),
  ])
  // An aborted git call would be logged as a fact. The next turn gathers it all again instead.
  return signal.aborted ? [] : [...entries, attendanceEntry(path, services)].filter((entry) => entry !== null)
}

/** For a state that begins empty. */
export function changeEntry(path: readonly Entry[], topic: Topic, value: string, text: string): EntryBody[] {
  return (lastTold(path, topic)?.value ?? '') === value ? [] : [contextEntry(topic, text, value)]
}

/** Where the session works, when that is a worktree, and how its set-up went. */
export async function worktreeBriefing(
  path: readonly Entry[],
  project: Project,
  setup: Setup | null,
): Promise<EntryBody[]> {
  if (!project.isWorktree) return []
  const { root, family } = project
  const text = worktreeText({ root, origin: family.origin, variables: await project.variables(), setup })
  return changeEntry(path, 'worktree', sha256(text), text)
}

function scratchEntries(path: readonly Entry[], folder: string): EntryBody[] {
  const earlier = latest(path, 'context', ({ topic }) => topic === 'scratch')?.value ?? folder
  return changeEntry(path, 'scratch', folder, scratchText(folder, earlier !== folder))
}

/** What can change between two requests of one turn. */
export async function stepBriefing(
  path: readonly Entry[],
  project: Project,
  { mode, folders, scratch }: Policy,
  finishedJobs: readonly JobSummary[],
): Promise<EntryBody[]> {
  const told = lastTold(path, 'project', 'branch')?.value
  const branch = await project.branch()
  return [
    // HEAD is a commit for a while in each rebase, and git says so itself.
    ...(branch !== null && branch !== told && !/^[0-9a-f]{7,}$/.test(branch)
      ? [contextEntry('branch', branchText(told, branch), branch)]
      : []),
    ...(scratch ? scratchEntries(path, scratch.folder) : []),
    ...changeEntry(path, 'mode', mode === 'plan' ? 'plan' : '', planModeText(mode === 'plan')),
    ...changeEntry(path, 'folders', folders.join('\n'), foldersText(folders)),
    ...(finishedJobs.length > 0 ? [contextEntry('jobs', jobsText(finishedJobs))] : []),
  ]
}

/** After a failure or a step limit the request is simply made. Otherwise the model is asked to go on. */
export function continueBriefing(path: readonly Entry[]): EntryBody[] {
  const outcome = latest(path, 'turn-end')?.outcome
  if (outcome === 'failed' || outcome === 'step-limit') return []
  return [contextEntry('continue', continueText(outcome === 'repeating'))]
}
