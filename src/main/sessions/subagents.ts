import { randomUUID } from 'node:crypto'
import path from 'node:path'
import type { Entry, EntryBody } from '#contract/entries'
import { joinText, textPart } from '#contract/messages'
import { errorMessage, CommandError } from '#contract/errors'
import { agentFailureSchema } from '#contract/results'
import subagentTemplate from '#resources/prompts/subagent.md?raw'
import { readInterruption } from '../agent/loop'
import { contextEntry } from '../agent/prompt'
import { cutToTokens } from '../agent/tokens'
import type { Agent } from '../extensions/agents/agent'
import { byShortName } from '../extensions/definitions'
import { expand, findSkill, type Skill } from '../extensions/skills/skill'
import { chosenModel, latest } from '../history/queries'
import { SessionLog } from '../history/session-log'
import { isInside } from '../system/fs/paths'
import { readStart } from '../system/fs/read'
import { realPath } from '../system/fs/real-path'
import { logError, logged, loggedUnlessMissing } from '../system/log'
import type { Secrets } from '../system/secrets/secrets'
import { waitFor } from '../system/waiting'
import type { Delegating, Task } from '../tools/agent'
import { type Tool, type ToolOutput, withRemarks } from '../tools/pipeline/tool'
import { decodeText } from '../workspace/text/text'
import { findServedModel, keepAtProvider } from '../models/profiles/served-model'
import type { Isolation, SessionBase, SessionProject, SessionServices } from './dependencies'
import type { SessionModel } from './model'
import type { Recorder } from './recorder'
import type { Assignment } from './role'
import type { Runner } from './runner'
import { fillSystemPrompt } from './context/environment'

const MAX_RUNNING = 10
const MEMORY = { bytes: 25 * 1024, lines: 200 }

/** A subagent's session, as its parent uses it. */
interface Child {
  recorder: Recorder
  runner: Pick<Runner, 'send'>
  activeSkills: { activate(skill: Skill): void }
  close(): Promise<void>
}

interface SubagentsOptions extends SessionBase {
  project: SessionProject
  services: Pick<SessionServices, 'isolate' | 'models' | 'secrets' | 'shell'>
  model: Pick<SessionModel, 'resultTokens'>
  spawn(assignment: Assignment, project: SessionProject, onIdle: () => void): Child
}

/** `skill` is the skill that the subagent was forked for. */
type Work = Task & { skill?: Skill }

interface Running {
  report: Promise<ToolOutput>
  stopping: AbortController
  log?: SessionLog
}

async function readNotes({ name, memory }: Agent, project: SessionProject): Promise<string[]> {
  if (!memory) return []
  const homes =
    memory === 'user'
      ? project.settings.instructions.homes
      : ['.costrict', '.claude'].map((family) => path.join(project.root, family))
  const folder = memory === 'local' ? 'agent-memory-local' : 'agent-memory'
  const files = homes.map((home) => path.join(home, folder, name.replace(/[^\w-]/g, '-'), 'MEMORY.md'))
  for (const file of files) {
    const real = await realPath(file)
    const bytes =
      memory === 'user' || (isInside(project.root, real) && real.endsWith('.md'))
        ? await readStart(real, MEMORY.bytes).catch(loggedUnlessMissing("read a subagent's notes"))
        : null
    const text =
      bytes && (decodeText(bytes, { project: project.settings.encoding })?.text ?? bytes.toString())
    if (text)
      return [
        `Your notes from earlier tasks are in ${file}. Keep them current.\n\n${text.split('\n', MEMORY.lines).join('\n')}`,
      ]
  }
  return [`You can keep notes for later tasks in ${files[0]}.`]
}

/** An agent's own text, where it works, the skills that it names, and its notes. */
async function buildSubagentPrompt(
  agent: Agent,
  project: SessionProject,
  services: SubagentsOptions['services'],
): Promise<string> {
  const { skills } = await project.extensions.latest()
  const named = (agent.skills ?? []).flatMap((name) => findSkill(skills, name) ?? [])
  const texts = named.map(async (skill) => {
    const variables = { ...skill.variables, CLAUDE_SKILL_DIR: skill.folder, CLAUDE_PROJECT_DIR: project.root }
    return `# Skill ${skill.name}, in ${skill.folder}\n\n${await expand(skill, { args: '', variables, run: async (command) => `(run \`${command}\` to see this)` })}`
  })
  const parts = [
    agent.prompt,
    await fillSystemPrompt(subagentTemplate, project.root, services),
    ...(await Promise.all(texts)),
    ...(await readNotes(agent, project)),
  ]
  return services.secrets.conceal(parts.join('\n\n'))
}

function buildReport(entries: readonly Entry[], { agent }: Work, secrets: Secrets): ToolOutput {
  const { outcome, failure } = latest(entries, 'turn-end') ?? {}
  const text = latest(entries, 'assistant', (reply) => reply.text.trim() !== '')?.text ?? ''
  const steps = entries.filter(({ type }) => type === 'result').length
  const details = { kind: 'agent' as const, type: agent.name, steps }
  if (outcome === 'done') return { content: text || 'It gave no report.', details }
  const detail = failure?.detail ?? (outcome === 'blocked' ? latest(entries, 'notice')?.text : undefined)
  const cause = detail ?? outcome
  // A subagent that was stopped has not failed.
  const why = agentFailureSchema.safeParse({
    outcome,
    kind: failure?.kind,
    detail: detail && secrets.conceal(detail),
  }).data
  return {
    content: `The subagent did not finish (${cause}).${text && ` Its last words:\n${text}`}`,
    status: outcome === 'stopped' ? 'cancelled' : 'error',
    details: { ...details, ...(why && { failure: why }) },
  }
}

/** The subagents of one session. Each is a session of its own, and none outlasts its parent's work. */
export class Subagents implements Delegating {
  readonly #running = new Map<string, Running>()
  readonly #background = new Set<Running>()
  readonly #unreported: string[] = []

  constructor(private readonly options: SubagentsOptions) {}

  async find(name: string): Promise<Agent> {
    const { agents } = await this.options.project.extensions.latest()
    const agent =
      agents.find((one) => one.name === name) ??
      agents.find((one) => one.name.toLowerCase() === name.toLowerCase()) ??
      byShortName(agents, name)
    if (!agent)
      throw new Error(`There is no subagent ${name}. There are: ${agents.map((one) => one.name).join(', ')}`)
    return agent
  }

  /** A new message from the user moves the subagent to the background, like a command. */
  async run(work: Work, callId: string, signal: AbortSignal): Promise<ToolOutput> {
    if (this.#running.size >= MAX_RUNNING)
      throw new Error(`${MAX_RUNNING} subagents are running. Wait for one to finish.`)
    const stopping = new AbortController()
    const report = this.#startAndReport(work, callId, stopping.signal).finally(() =>
      this.#running.delete(callId),
    )
    const running: Running = { report, stopping }
    this.#running.set(callId, running)
    const ending = work.isBackground ? 'aborted' : await waitFor(report, null, signal)
    if (signal.aborted && readInterruption(signal) === 'stop') stopping.abort()
    if (ending === 'done' || stopping.signal.aborted) return report

    running.report = report.then(async (output) => {
      const { model, services, recorder } = this.options
      const { content, status = 'ok', details } = output
      const text = cutToTokens(typeof content === 'string' ? content : joinText(content), model.resultTokens)
      this.#unreported.push(`The subagent for "${work.title}" has ended:\n${services.secrets.conceal(text)}`)
      const { steps, failure } =
        details?.kind === 'agent'
          ? details
          : { steps: 0, failure: { outcome: 'failed' as const, detail: services.secrets.conceal(text) } }
      await recorder
        .record({ type: 'agent-end', callId, status, steps, failure })
        .catch(logged('log the end of a subagent'))
      return output
    })
    this.#background.add(running)
    void running.report.then(() => this.#background.delete(running))
    const content =
      'It works in the background, and you will be given its report. Go on with other work, or end your reply to wait for it.'
    return { content, details: { kind: 'agent', type: work.agent.name, steps: 0, isBackground: true } }
  }

  /** Runs a subagent for the user, and gives its entries. It asks no questions, and a turn's end does not stop it. */
  async runOutsideTurn(
    task: Task,
    ownTools: Tool[],
    id: string,
    stop: AbortSignal,
  ): Promise<readonly Entry[]> {
    const { project } = this.options
    const log = SessionLog.begin(this.#logFile(id), { id: randomUUID(), cwd: project.root })
    await this.#runChild(
      task,
      { log, callId: id, agent: task.agent, task: task.title, ownTools, isUnattended: true },
      project,
      stop,
    )
    return log.path
  }

  /** Context: the new reports of subagents that ran in the background. */
  takeReports(): EntryBody[] {
    return this.#unreported.splice(0).map((text) => contextEntry('agents', text))
  }

  /** Waits for a subagent in the background. Returns `false` if no report is to come. */
  async waitForReport(signal: AbortSignal): Promise<boolean> {
    if (this.#unreported.length > 0) return true
    if (this.#background.size === 0) return false
    await waitFor(Promise.race([...this.#background].map(({ report }) => report)), null, signal)
    return true
  }

  async stopAll(): Promise<void> {
    const all = [...this.#running.values(), ...this.#background]
    for (const { stopping } of all) stopping.abort()
    await Promise.all(all.map(({ report }) => report))
  }

  /** A subagent's entries. `null` where its log is missing, as in a fork. */
  async readEntries(callId: string): Promise<readonly Entry[] | null> {
    const log =
      this.#running.get(callId)?.log ??
      (await SessionLog.open(this.#logFile(callId)).catch((error: unknown) => {
        const isMissing = error instanceof CommandError && error.code === 'session-missing'
        if (!isMissing) logError("read a subagent's log", error)
      }))
    return log?.path ?? null
  }

  #logFile(callId: string): string {
    if (!/^[\w-]+$/.test(callId)) throw new CommandError('bad-request', callId)
    return path.join(this.options.role.main.outputFolder, `agent-${callId}.jsonl`)
  }

  /** Never rejects. The subagent's worktree is released however the subagent ends. */
  async #startAndReport(work: Work, callId: string, stop: AbortSignal): Promise<ToolOutput> {
    const { project: source, services } = this.options
    let isolation: Isolation | null = null
    let log: SessionLog | undefined
    let report: ToolOutput
    try {
      isolation = await (work.isIsolated ? services.isolate(source.root, work.title) : null)
      const project = isolation?.project ?? source
      log = SessionLog.begin(this.#logFile(callId), { id: randomUUID(), cwd: project.root })
      const running = this.#running.get(callId)
      if (running) running.log = log
      await this.#runChild(work, { log, callId, agent: work.agent, task: work.title }, project, stop)
      report = buildReport(log.path, work, services.secrets)
    } catch (error) {
      report = { status: 'error', content: `The subagent could not start: ${errorMessage(error)}` }
    }
    const kept = await isolation?.release(latest(log?.entries ?? [], 'changes') !== undefined)
    if (!kept) return report
    return withRemarks(report, [
      `Its work is in the worktree ${kept.root}, on the branch ${kept.branch}. The user can review and merge it there.`,
    ])
  }

  async #runChild(
    work: Work,
    assignment: Assignment,
    project: SessionProject,
    stop: AbortSignal,
  ): Promise<void> {
    const { agent, skill, prompt } = work
    const { recorder, services } = this.options
    const { CLAUDE_CODE_SUBAGENT_MODEL: forced } = await project.environment()
    const chosen = chosenModel(recorder.log.path)
    const asked = work.model && (await keepAtProvider(work.model, chosen, services.models))
    const named = [forced, asked, skill?.model, agent.model].find((name) => name && name !== 'inherit')
    const model =
      (await findServedModel(named, chosen, services.models, stop)) ??
      (await services.models.requireName(chosen))
    const effort = agent.effort ?? latest(recorder.log.path, 'effort')?.effort
    let onIdle = (): void => {}
    const idle = new Promise<void>((resolve) => (onIdle = resolve))
    const child = this.options.spawn(assignment, project, onIdle)
    try {
      const text = await buildSubagentPrompt(agent, project, services)
      await child.recorder.record({ type: 'system', text })
      if (model) await child.recorder.record({ type: 'model', model })
      if (effort) await child.recorder.record({ type: 'effort', effort })
      // The skill's model was already considered above.
      if (skill) child.activeSkills.activate({ ...skill, model: undefined })
      await child.runner.send([textPart(prompt)], 'now')
      await waitFor(idle, null, stop)
    } finally {
      await child.close()
    }
  }
}
