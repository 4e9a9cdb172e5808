import { randomBytes } from 'node:crypto'
import type { EntryBody } from '#contract/entries'
import { type Part, joinText, textPart } from '#contract/messages'
import { errorMessage } from '#contract/errors'
import { parseSlash } from '#contract/user-commands'
import { contextEntry } from '../agent/prompt'
import { charactersWithin } from '../agent/tokens'
import { fetchPrompt } from '../extensions/mcp/prompts'
import { expand, findSkill, type Skill } from '../extensions/skills/skill'
import { HELP_SKILL, searchManual } from '../extensions/skills/manual'
import { chosenModel } from '../history/queries'
import type { Effect } from '../permissions/effects'
import { extractOutput } from '../tools/shared/job-report'
import type { PreparedCall, ToolOutput } from '../tools/pipeline/tool'
import { findServedModel } from '../models/profiles/served-model'
import type { ToolPipeline } from '../tools/pipeline/pipeline'
import type { ActiveSkills } from './active-skills'
import { type MentionReader, readMentions } from './context/mentions'
import type { SessionBase, SessionProject, SessionServices } from './dependencies'
import { type SessionHooks, TurnBlocked } from './hooks'
import type { SessionModel } from './model'
import type { Subagents } from './subagents'

/** A skill may take as much of the context as this many tool results. */
const RESULTS_A_SKILL = 3
const MAX_TOKENS = 100_000
const COMMANDS_OFF = '[A command was here, and the settings turn those off.]'

interface SkillRunnerOptions extends SessionBase {
  project: Pick<SessionProject, 'root' | 'settings' | 'extensions' | 'mcp'>
  services: Pick<SessionServices, 'blobs' | 'secrets' | 'models'>
  activeSkills: ActiveSkills
  model: Pick<SessionModel, 'open' | 'effort' | 'resultTokens'>
  hooks: Pick<SessionHooks, 'beforeExpansion'>
  subagents: Pick<Subagents, 'find' | 'run'>
  tools: MentionReader & { pipeline: ToolPipeline }
}

/** Runs skills and custom commands in one session. */
export class SkillRunner {
  /** The call that was made for a skill that the user typed. */
  #typedCall: string | null = null

  constructor(private readonly options: SkillRunnerOptions) {}

  /** Prepares the model's `Skill` call. A skill that is only text needs no approval. */
  async prepare(name: string, args: string, callId: string, signal: AbortSignal): Promise<PreparedCall> {
    const { skills } = await this.options.project.extensions.latest()
    const isTyped = callId === this.#typedCall
    const usable = skills.filter(({ isForModel }) => isForModel || isTyped)
    const skill = findSkill(usable, name)
    if (!skill && name !== HELP_SKILL.name) {
      const names = [...skills.filter(({ isForModel }) => isForModel), HELP_SKILL].map((one) => one.name)
      throw new Error(`There is no skill ${name} that you can run. There are: ${names.join(', ')}`)
    }
    const isHarmless = isTyped || !skill || skill.allowedTools.length + skill.hooks.length === 0
    return {
      effects: [
        { kind: 'skill', name: skill?.name ?? name, args, isHarmless },
        ...(await this.#forkEffects(skill)),
      ],
      run: async () =>
        skill ? this.#run(skill, args, callId, signal) : { content: await searchManual(args) },
    }
  }

  /** Logs what a message such as `/deploy staging` stands for. Any other message is left as it is. */
  async runTyped(message: string, signal: AbortSignal): Promise<void> {
    const { project, services, recorder, hooks, tools } = this.options
    const { name = '', argument: args = '' } = parseSlash(message) ?? {}
    const usable = (await project.extensions.latest()).skills.filter(({ isForUser }) => isForUser)
    const skill = findSkill(usable, name)
    const isMcpPrompt = name.startsWith('mcp__')
    if (skill || isMcpPrompt) await hooks.beforeExpansion(skill?.name ?? name, args, message, signal)
    if (skill?.agent) return this.#runAsCall(skill, args, signal)
    let parts: Part[] | null = null
    try {
      if (skill) parts = [textPart(await this.#expand(skill, args, '', signal))]
      else if (name === HELP_SKILL.name) parts = [textPart(await searchManual(args))]
      else if (isMcpPrompt) parts = await fetchPrompt(project.mcp, name, args, services.blobs, signal)
    } catch (error) {
      if (signal.aborted) return
      const text = services.secrets.conceal(errorMessage(error))
      await recorder.record({ type: 'notice', source: `/${name}`, text })
      throw new TurnBlocked()
    }
    if (parts) await recorder.record(this.#toEntry(name, parts))
    await recorder.recordAll(await readMentions(skill?.body ?? '', tools, signal))
  }

  /** A fork starts a subagent, so the rules for `Agent` hold for it. */
  async #forkEffects(skill: Skill | undefined): Promise<Effect[]> {
    const { subagents, role } = this.options
    if (!skill?.agent || !role.canStartSubagents) return []
    const { name: type, isIsolated } = await subagents.find(skill.agent)
    return [{ kind: 'agent', type, isIsolated }]
  }

  /** Activates a skill, runs its commands and returns its text. */
  async #expand(skill: Skill, args: string, callId: string, signal: AbortSignal): Promise<string> {
    const { project, services, recorder, activeSkills, tools } = this.options
    const before = activeSkills.all
    const model = await findServedModel(skill.model, chosenModel(recorder.log.path), services.models, signal)
    activeSkills.activate({ ...skill, model })
    const variables = {
      ...skill.variables,
      CLAUDE_SESSION_ID: recorder.log.header.id,
      CLAUDE_EFFORT: this.options.model.effort ?? 'medium',
    }
    const run = async (command: string): Promise<string> => {
      if (!project.settings.extensions.runsSkillCommands) return COMMANDS_OFF
      const { status, parts } = await tools.pipeline.runUnasked(
        callId,
        { name: 'Bash', input: { command, cwd: project.root } },
        signal,
      )
      if (status === 'ok') return extractOutput(joinText(parts)).trim()
      const next = status === 'denied' ? '\nAllow it in the skill’s allowed-tools, or with a rule.' : ''
      throw new Error(`The skill’s command did not succeed: ${command}\n${joinText(parts)}${next}`)
    }
    try {
      return `The files of the skill ${skill.name} are in ${skill.folder}\n\n${await expand(skill, { args, variables, run })}`
    } catch (error) {
      activeSkills.all = before
      throw error
    }
  }

  async #run(skill: Skill, args: string, callId: string, signal: AbortSignal): Promise<ToolOutput> {
    const { subagents, role, activeSkills } = this.options
    const before = activeSkills.all
    const text = await this.#expand(skill, args, callId, signal)
    if (!skill.agent || !role.canStartSubagents) return this.#toOutput(skill, text)
    activeSkills.all = before
    const agent = await subagents.find(skill.agent)
    const work = { agent, title: skill.name, prompt: text, skill, isIsolated: agent.isIsolated }
    return subagents.run(work, callId, signal)
  }

  /** A skill is never cut in the middle. One that would crowd the context ends early, and says where the rest is. */
  #toOutput({ origin }: Skill, text: string): ToolOutput {
    const fitting = charactersWithin(
      text,
      Math.min(MAX_TOKENS, RESULTS_A_SKILL * this.options.model.resultTokens),
    )
    const rest = `[The skill is too long for the context, and was cut here. Read the rest in ${origin.file}]`
    return { content: text.length > fitting ? `${text.slice(0, fitting)}\n\n${rest}` : text, isWhole: true }
  }

  /** A subagent's steps are shown under a call, so a typed skill gets a call in the model's name. */
  async #runAsCall({ name }: Skill, args: string, signal: AbortSignal): Promise<void> {
    const { recorder, tools } = this.options
    const call = {
      id: (this.#typedCall = `call_${randomBytes(6).toString('hex')}`),
      name: 'Skill',
      arguments: JSON.stringify({ skill: name, args }),
    }
    const { id: model } = await this.options.model.open()
    await recorder.record({
      type: 'assistant',
      text: '',
      reasoning: '',
      calls: [call],
      finish: 'complete',
      model,
      host: '',
    })
    await tools.pipeline.run(call, signal)
  }

  #toEntry(name: string, parts: readonly Part[]): EntryBody {
    const text = this.options.services.secrets.conceal(joinText(parts)).toWellFormed()
    const instructions = `The user ran /${name}, which stands for these instructions. Follow them.\n\n${text}`
    const entry = contextEntry('skill', instructions, name)
    return { ...entry, parts: [...entry.parts, ...parts.filter(({ type }) => type === 'image')] }
  }
}
