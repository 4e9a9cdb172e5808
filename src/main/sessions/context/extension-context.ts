import { stat } from 'node:fs/promises'
import { join } from 'node:path'
import type { Entry, EntryBody } from '#contract/entries'
import { touchedPaths } from '#contract/results'
import { textOf } from '#contract/messages'
import { skillsText, toolsText, usedSkillsText } from '../../agent/extension-notes'
import { contextPart } from '../../agent/prompt'
import { keptStart, latest } from '../../history/queries'
import { decide } from '../../permissions/decide'
import type { Effect } from '../../permissions/effects'
import type { Policy } from '../../permissions/policy'
import { isToolHidden } from '../../permissions/rules/tool-rules'
import { sha256 } from '../../system/storage/blobs'
import { foldersAbove, isInside, shownPath } from '../../system/fs/paths'
import { disk } from '../../workspace/files/disk'
import { globMatcher } from '../../system/fs/globs'
import { changeEntry } from './turn-context'
import { touchedFiles } from './instructions'
import type { Project } from '../../projects/project'
import type { Session } from '../session'

const SKILL_FOLDERS = ['.costrict/skills', '.claude/skills', '.agents/skills']
const DEFINITION = /[\\/](skills|commands|agents)[\\/]/

/** A subfolder's own skills count from when a file under it is first touched. */
async function findNested(path: readonly Entry[], { root, extensions }: Project): Promise<void> {
  const touched = touchedFiles(path, root).filter((file) => isInside(root, file))
  const folders = new Set(
    touched
      .flatMap((file) => foldersAbove(shownPath(root, file)))
      .filter((folder) => !/(^|\/)node_modules(\/|$)/.test(folder)),
  )
  for (const folder of folders) {
    const found = await Promise.all(
      SKILL_FOLDERS.map((name) => stat(join(root, folder, name)).catch(() => null)),
    )
    if (found.some(Boolean)) extensions.addNested(join(root, folder))
  }
}

/** In the calls of the last reply. Reading all definitions for each request would double a call's time. */
function hasWrittenDefinition(path: readonly Entry[]): boolean {
  return path
    .slice(path.findLastIndex(({ type }) => type === 'assistant'))
    .some((entry) => entry.type === 'changes' && entry.files.some((file) => DEFINITION.test(file.path)))
}

function hasTouched(path: readonly Entry[], globs: readonly string[]): boolean {
  const matchers = globs.map(globMatcher)
  const files = path.flatMap((entry) => (entry.type === 'result' ? touchedPaths(entry.details) : []))
  return matchers.some((matches) => files.some(matches))
}

async function withoutDenied<Item>(
  items: readonly Item[],
  tool: string,
  effectOf: (item: Item) => Effect,
  policy: Policy,
): Promise<Item[]> {
  const open = { ...policy, mode: 'bypassPermissions' as const }
  const decisions = await Promise.all(
    items.map((item) => decide({ tool, input: {}, effects: [effectOf(item)] }, open, disk)),
  )
  return items.filter((_, index) => decisions[index]?.verdict !== 'deny')
}

function usedSkills(path: readonly Entry[], window: number | null): EntryBody[] {
  const summary = latest(path, 'summary')
  const texts = path.slice(0, keptStart(path)).flatMap((entry) => {
    const isUse =
      entry.type === 'context'
        ? entry.topic === 'skill'
        : entry.type === 'result' && entry.tool === 'Skill' && entry.status === 'ok' && !entry.details
    return isUse && 'parts' in entry ? textOf(entry.parts) : []
  })
  return summary && texts.length > 0
    ? changeEntry(path, 'used-skills', summary.id, usedSkillsText([...new Set(texts.reverse())], window))
    : []
}

/** The skills, subagents and tools that have come or gone, which frozen descriptions cannot name. */
export async function extensionBriefing(
  { path, project, catalogue, context: { window } }: Session,
  policy: Policy,
): Promise<EntryBody[]> {
  await findNested(path, project)
  const all = await (hasWrittenDefinition(path)
    ? project.extensions.current()
    : project.extensions.forStep(project.settings))
  const listed = catalogue.find('Skill')
    ? all.skills.filter(
        ({ isForModel, paths }) => isForModel && (paths.length === 0 || hasTouched(path, paths)),
      )
    : []
  const own = catalogue.find('Agent') ? all.agents.filter(({ origin }) => origin.scope !== 'built-in') : []
  const skills = await withoutDenied(
    listed,
    'Skill',
    ({ name }) => ({ kind: 'skill', name, args: '' }),
    policy,
  )
  const agents = await withoutDenied(own, 'Agent', ({ name }) => ({ kind: 'agent', type: name }), policy)
  const tools = (await catalogue.refresh()).flatMap(({ name, deferred }) =>
    deferred && !isToolHidden(name, policy.rules) ? name : [],
  )
  const described = [...skills, ...agents].map(({ name, description }) => name + description)
  const valueOf = (texts: string[]): string => (texts.length > 0 ? sha256(texts.join()) : '')
  return [
    ...changeEntry(path, 'skills', valueOf(described), skillsText(skills, agents, window)),
    ...changeEntry(path, 'tools', valueOf(tools), toolsText(tools, window)),
    ...usedSkills(path, window),
  ]
}

/** For `@agent-NAME` in a message. */
export async function agentMentions(message: string, { extensions }: Project): Promise<EntryBody[]> {
  const named = [...message.matchAll(/(?<![\w@])@agent-([\w:-]*\w)/g)].map(([, name]) => name)
  const agents = (await extensions.latest()).agents.filter(({ name }) => named.includes(name))
  return agents.map(({ name }) => ({
    type: 'context',
    topic: 'agents',
    parts: [
      contextPart(`The user wants this done by the subagent ${name}. Call Agent with that subagent_type.`),
    ],
  }))
}
