import { randomBytes } from 'node:crypto'
import type { EntryBody } from '#contract/entries'
import { type Part, textOf, textPart } from '#contract/messages'
import { errorMessage } from '#contract/errors'
import { parseSlash } from '#contract/user-commands'
import { contextPart } from '../agent/prompt'
import { type Hook, inSubagent } from '../extensions/hooks/hook'
import { fetchPrompt } from '../extensions/mcp/prompts'
import { expand } from '../extensions/skills/expand'
import { HELP_SKILL, searchManual } from '../extensions/skills/manual'
import { findSkill, type Skill } from '../extensions/skills/skill'
import { latest } from '../history/queries'
import type { Effect } from '../permissions/effects'
import { extractOutput } from '../tools/shared/job-report'
import type { PreparedCall, ToolOutput } from '../tools/pipeline/tool'
import { findServedModel } from '../models/profiles/claude-ids'
import { TurnBlocked } from './hooks'
import { mentionEntries } from './context/mentions'
import type { Services } from '../projects/services'
import type { Session } from './session'

const COMMANDS_OFF = '[A command was here, and the settings turn those off.]'

/** Runs skills and custom commands in one session. What one sets holds until the turn ends. */
export class SessionSkills {
  readonly #session: Session
  readonly #services: Services
  #active: Skill[] = []
  /** The `PreToolUse` hooks of earlier turns' skills, which keep guarding the session. */
  #guards: Hook[] = []
  /** The call that stands for what the user typed. */
  #typedCall: string | null = null

  constructor(session: Session, services: Services) {
    this.#session = session
    this.#services = services
  }

  get active(): readonly Skill[] {
    return this.#active
  }

  get hooks(): Hook[] {
    return [...new Set([...this.#guards, ...this.#active.flatMap(({ hooks }) => hooks)])]
  }

  endTurn(): void {
    this.#guards = this.hooks.filter(({ event }) => event === 'PreToolUse')
    this.#active = []
  }

  activate(skill: Skill): void {
    if (this.#active.some(({ origin }) => origin === skill.origin)) return
    this.#active.push(this.#session.delegation ? { ...skill, hooks: inSubagent(skill.hooks) } : skill)
  }

  /** For the model's `Skill` call. One that is only text needs no approval. */
  async prepare(name: string, args: string, callId: string, signal: AbortSignal): Promise<PreparedCall> {
    const { skills } = await this.#session.project.extensions.latest()
    const isTyped = callId === this.#typedCall
    const skill = findSkill(
      skills.filter(({ isForModel }) => isForModel || isTyped),
      name,
    )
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
    const { project, recorder } = this.#session
    const { name = '', argument: args = '' } = parseSlash(message) ?? {}
    const skill = findSkill(
      (await project.extensions.latest()).skills.filter(({ isForUser }) => isForUser),
      name,
    )
    if (skill || name.startsWith('mcp__'))
      await this.#session.hooks.beforeExpansion(skill?.name ?? name, args, message, signal)
    if (skill?.agent) return this.#callFor(skill, args, signal)
    let parts: Part[] | null = null
    try {
      if (skill) parts = [textPart(await this.#textOf(skill, args, '', signal))]
      else if (name === HELP_SKILL.name) parts = [textPart(await searchManual(args))]
      else if (name.startsWith('mcp__'))
        parts = await fetchPrompt(project.mcp, name, args, this.#services.blobs, signal)
    } catch (error) {
      if (signal.aborted) return
      await recorder.record({
        type: 'notice',
        source: `/${name}`,
        text: this.#services.secrets.conceal(errorMessage(error)),
      })
      throw new TurnBlocked()
    }
    if (parts) await recorder.record(this.#entryOf(name, parts))
    for (const entry of await mentionEntries(skill?.body ?? '', this.#session, signal))
      await recorder.record(entry)
  }

  /** A fork starts a subagent, so the rules for `Agent` hold for it. */
  async #forkEffects(skill: Skill | undefined): Promise<Effect[]> {
    const { subagents, delegation } = this.#session
    if (!skill?.agent || delegation) return []
    const { name: type, isIsolated } = await subagents.find(skill.agent)
    return [{ kind: 'agent', type, isIsolated }]
  }

  /** The text of a skill, with its commands run. It is in force from then on. */
  async #textOf(skill: Skill, args: string, callId: string, signal: AbortSignal): Promise<string> {
    const { id, project, pipeline, path } = this.#session
    const before = [...this.#active]
    const chosen = latest(path, 'model')?.model ?? null
    this.activate({
      ...skill,
      model: await findServedModel(skill.model, chosen, this.#services.models, signal),
    })
    const variables = {
      ...skill.variables,
      CLAUDE_SESSION_ID: id,
      CLAUDE_SKILL_DIR: skill.folder,
      CLAUDE_PROJECT_DIR: project.root,
    }
    const run = async (command: string): Promise<string> => {
      if (!project.settings.extensions.runsSkillCommands) return COMMANDS_OFF
      const { status, parts } = await pipeline.runUnasked(
        callId,
        { name: 'Bash', input: { command, cwd: project.root } },
        signal,
      )
      if (status === 'ok') return extractOutput(textOf(parts)).trim()
      const next = status === 'denied' ? '\nAllow it in the skill’s allowed-tools, or with a rule.' : ''
      throw new Error(`The skill’s command did not succeed: ${command}\n${textOf(parts)}${next}`)
    }
    try {
      return `The files of the skill ${skill.name} are in ${skill.folder}\n\n${await expand(skill, { args, variables, run })}`
    } catch (error) {
      this.#active = before
      throw error
    }
  }

  async #run(skill: Skill, args: string, callId: string, signal: AbortSignal): Promise<ToolOutput> {
    const { subagents, delegation } = this.#session
    const before = [...this.#active]
    const text = await this.#textOf(skill, args, callId, signal)
    if (!skill.agent || delegation) return { content: text }
    this.#active = before
    const agent = await subagents.find(skill.agent)
    return subagents.run(
      { agent, title: skill.name, prompt: text, skill, isIsolated: agent.isIsolated },
      callId,
      signal,
    )
  }

  /** A subagent's steps hang on a call, so one is made in the model's name. */
  async #callFor({ name }: Skill, args: string, signal: AbortSignal): Promise<void> {
    const { recorder, pipeline, context } = this.#session
    const call = {
      id: (this.#typedCall = `call_${randomBytes(6).toString('hex')}`),
      name: 'Skill',
      arguments: JSON.stringify({ skill: name, args }),
    }
    const { id: model } = await context.openModel()
    await recorder.record({
      type: 'assistant',
      text: '',
      reasoning: '',
      calls: [call],
      finish: 'complete',
      model,
      host: '',
    })
    await pipeline.run(call, signal)
  }

  #entryOf(name: string, parts: readonly Part[]): EntryBody {
    const text = this.#services.secrets.conceal(textOf(parts)).toWellFormed()
    const told = contextPart(
      `The user ran /${name}, which stands for these instructions. Follow them.\n\n${text}`,
    )
    return {
      type: 'context',
      topic: 'skill',
      value: name,
      parts: [told, ...parts.filter(({ type }) => type === 'image')],
    }
  }
}
