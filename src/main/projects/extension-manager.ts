import { rm } from 'node:fs/promises'
import path from 'node:path'
import type { CommandInput, CommandOutput } from '#contract/commands'
import type { ExtensionProblem } from '#contract/extensions'
import type { TrustItem } from '#contract/permissions'
import { CommandError } from '#contract/errors'
import { REPLACEABLE_COMMANDS } from '#contract/user-commands'
import { parseRule } from '#contract/rule-syntax'
import { splitList } from '../settings/front-matter'
import { correctToolName } from '../extensions/agents/agent'
import { saveAgentFile } from '../extensions/agents/agent-file'
import { selectHooks, describeHook } from '../extensions/hooks/hook'
import { promptViews } from '../extensions/mcp/prompts'
import { findSkill } from '../extensions/skills/skill'
import { HELP_SKILL } from '../extensions/skills/manual'
import { sanitizeForDisplay } from '../settings/trust-items'
import type { Project } from './project'
import type { Services } from './services'

export function listUntrusted({ root, settings }: Project, kind: TrustItem['kind']): ExtensionProblem[] {
  return settings.untrusted
    .filter((item) => item.kind === kind)
    .map(({ file, text }) => ({ file: path.join(root, file), kind: 'untrusted', detail: text }))
}

/** Lists and changes one project's extensions for the user. After a change, the project reads them again. */
export class ExtensionManager {
  constructor(
    private readonly project: Project,
    private readonly services: Services,
  ) {}

  async listSkills(): Promise<CommandOutput<'skills.list'>> {
    const { skills, problems } = await this.project.extensions.current()
    const usable = skills.filter(({ isForUser }) => isForUser)
    const views = skills.map(({ name, description, hint, origin, isForUser, isForModel }) => ({
      name,
      description,
      hint,
      origin,
      isForUser,
      isForModel,
      replaces: REPLACEABLE_COMMANDS.find((command) => findSkill(usable, command)?.name === name),
    }))
    return {
      items: [...views, ...this.project.mcp.all.flatMap(promptViews), HELP_SKILL],
      problems: problems.skills,
    }
  }

  async listAgents(): Promise<CommandOutput<'agents.list'>> {
    const { agents, problems } = await this.project.extensions.current()
    const items = agents.map(({ name, description, prompt, origin, tools = [], model = '' }) => ({
      name,
      description,
      prompt,
      origin,
      tools: tools.join(', '),
      model,
    }))
    return { items, problems: problems.agents }
  }

  async saveAgent({ form, scope, file }: CommandInput<'agents.save'>): Promise<void> {
    const home = scope === 'user' ? this.services.storage.home : path.join(this.project.root, '.costrict')
    if (file) await this.#requireOwnAgent(file)
    const { agents } = await this.project.extensions.current()
    if (agents.some(({ name, origin }) => name === form.name && origin.file !== file))
      throw new CommandError('name-taken', form.name)
    // A tool that only other programs have stays in the file for them.
    const tools = splitList(form.tools, /[\s,、;]/).map((listed) => {
      if (!parseRule(listed)) throw new CommandError('unknown-tool', listed)
      return correctToolName(listed) ?? listed
    })
    const target = file || path.join(home, 'agents', `${form.name}.md`)
    await this.#change(saveAgentFile(target, { ...form, tools: [...new Set(tools)].join(', ') }, !file))
  }

  async deleteAgent(file: string): Promise<void> {
    await this.#requireOwnAgent(file)
    await this.#change(rm(file))
  }

  async listHooks(): Promise<CommandOutput<'hooks.list'>> {
    const project = this.project
    const { hooks, problems } = await project.extensions.current()
    const running = hooks.filter(
      (hook) => selectHooks([hook], project.settings.extensions.hookScopes, hook.event).length > 0,
    )
    const items = running.map((hook) => ({
      event: hook.event,
      matcher: hook.matcher ?? '',
      text: sanitizeForDisplay(describeHook(hook)),
      origin: hook.origin,
      ignored: hook.ignored,
      runs: project.hooks.recentRuns(hook),
    }))
    return { items, problems: [...problems.hooks, ...listUntrusted(project, 'hook')] }
  }

  async listLanguages(): Promise<CommandOutput<'languageServers.list'>> {
    const found = await this.project.languageServers.survey()
    return {
      items: found.map(({ server, ...view }) => ({ ...view, server: server?.name ?? null })),
      problems: [],
    }
  }

  /** The client names a file, so it has to be one that the client was shown. */
  async #requireOwnAgent(file: string): Promise<void> {
    const { agents } = await this.project.extensions.latest()
    if (!agents.some(({ origin }) => origin.file === file && ['project', 'user'].includes(origin.scope)))
      throw new CommandError('not-ours', file)
  }

  async #change(work: Promise<unknown>): Promise<void> {
    await work
    await this.project.extensions.current()
  }
}
