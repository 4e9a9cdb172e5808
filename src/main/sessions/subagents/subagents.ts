import { randomUUID } from 'node:crypto'
import path from 'node:path'
import type { Entry, EntryBody } from '#contract/entries'
import { textOf, textPart } from '#contract/messages'
import { errorMessage, CommandError } from '#contract/errors'
import { readInterruption } from '../../agent/interruption'
import { contextPart } from '../../agent/prompt'
import { cutToTokens } from '../../agent/tokens'
import type { Agent } from '../../extensions/agents/agent'
import { byShortName } from '../../extensions/definitions'
import type { Skill } from '../../extensions/skills/skill'
import { latest } from '../../history/queries'
import { SessionLog } from '../../history/session-log'
import { waitFor } from '../../system/waiting'
import type { Delegating, Task } from '../../tools/agent'
import { type ToolOutput, withRemarks } from '../../tools/pipeline/tool'
import { findServedModel } from '../../models/profiles/claude-ids'
import type { Project } from '../../projects/project'
import type { Services } from '../../projects/services'
import type { Session } from '../session'
import { systemPromptOf } from './prompt'

const MAX_RUNNING = 10

/** Makes a session a subagent of another. */
export interface Delegation {
  parent: Session
  /** The parent's call that it works for. */
  callId: string
  agent: Agent
}

/** `skill` is the one that it was forked for. */
type Work = Task & { skill?: Skill }
type Spawn = (log: SessionLog, project: Project, delegation: Delegation, onIdle: () => void) => Session

interface Running {
  report: Promise<ToolOutput>
  stopping: AbortController
  log?: SessionLog
}

function reportOf(entries: readonly Entry[], { agent }: Work): ToolOutput {
  const { outcome, failure } = latest(entries, 'turn-end') ?? {}
  const text = latest(entries, 'assistant', (reply) => reply.text.trim() !== '')?.text ?? ''
  const steps = entries.filter(({ type }) => type === 'result').length
  const details = { kind: 'agent' as const, type: agent.name, steps }
  if (outcome === 'done') return { content: text || 'It gave no report.', details }
  const cause = failure?.detail ?? (outcome === 'blocked' ? latest(entries, 'notice')?.text : outcome)
  return {
    content: `The subagent did not finish (${cause}).${text && ` Its last words:\n${text}`}`,
    status: outcome === 'stopped' ? 'cancelled' : 'error',
    details,
  }
}

/** The subagents of one session. Each is a session of its own, and none outlasts its parent's work. */
export class Subagents implements Delegating {
  readonly #parent: Session
  readonly #services: Services
  readonly #spawn: Spawn
  readonly #running = new Map<string, Running>()
  readonly #background = new Set<Running>()
  readonly #unreported: string[] = []

  constructor(parent: Session, services: Services, spawn: Spawn) {
    this.#parent = parent
    this.#services = services
    this.#spawn = spawn
  }

  async find(name: string): Promise<Agent> {
    const { agents } = await this.#parent.project.extensions.latest()
    const agent =
      agents.find((one) => one.name === name) ??
      agents.find((one) => one.name.toLowerCase() === name.toLowerCase()) ??
      byShortName(agents, name)
    if (!agent)
      throw new Error(`There is no subagent ${name}. There are: ${agents.map((one) => one.name).join(', ')}`)
    return agent
  }

  /** A new message from the user moves it to the background, as it does a command. */
  async run(work: Work, callId: string, signal: AbortSignal): Promise<ToolOutput> {
    if (this.#running.size >= MAX_RUNNING)
      throw new Error(`${MAX_RUNNING} subagents are running. Wait for one to finish.`)
    const stopping = new AbortController()
    const report = this.#carryOut(work, callId, stopping.signal)
      .catch((error: unknown): ToolOutput => ({
        status: 'error',
        content: `The subagent could not start: ${errorMessage(error)}`,
      }))
      .finally(() => this.#running.delete(callId))
    const running: Running = { report, stopping }
    this.#running.set(callId, running)
    const ending = work.isBackground ? 'aborted' : await waitFor(report, null, signal)
    if (signal.aborted && readInterruption(signal) === 'stop') stopping.abort()
    if (ending === 'done' || stopping.signal.aborted) return report

    running.report = report.then(async (output) => {
      const { content, status = 'ok', details } = output
      const text = cutToTokens(
        typeof content === 'string' ? content : textOf(content),
        this.#parent.context.resultTokens,
      )
      this.#unreported.push(
        `The subagent for "${work.title}" has ended:\n${this.#services.secrets.conceal(text)}`,
      )
      const steps = details?.kind === 'agent' ? details.steps : 0
      await this.#parent.recorder.record({ type: 'agent-end', callId, status, steps }).catch(() => undefined)
      return output
    })
    this.#background.add(running)
    void running.report.then(() => this.#background.delete(running))
    const content =
      'It works in the background, and you will be given its report. Go on with other work, or end your reply to wait for it.'
    return { content, details: { kind: 'agent', type: work.agent.name, steps: 0, isBackground: true } }
  }

  /** The reports of those in the background that have ended. Each is given once. */
  briefing(): EntryBody[] {
    return this.#unreported
      .splice(0)
      .map((text) => ({ type: 'context', topic: 'agents', parts: [contextPart(text)] }))
  }

  /** Waits for one in the background, and says whether there was any to wait for. */
  async hasMoreToReport(signal: AbortSignal): Promise<boolean> {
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

  /** `null` where they are not on record, as in a fork. */
  async entriesOf(callId: string): Promise<readonly Entry[] | null> {
    const log =
      this.#running.get(callId)?.log ?? (await SessionLog.open(this.#fileOf(callId)).catch(() => null))
    return log?.path ?? null
  }

  #fileOf(callId: string): string {
    if (!/^[\w-]+$/.test(callId)) throw new CommandError('bad-request', callId)
    return path.join(this.#parent.outputFolder, `agent-${callId}.jsonl`)
  }

  async #carryOut(work: Work, callId: string, stop: AbortSignal): Promise<ToolOutput> {
    const own = await (work.isIsolated ? this.#services.isolate(this.#parent.project, work.title) : null)
    const log = SessionLog.begin(this.#fileOf(callId), {
      id: randomUUID(),
      cwd: (own ?? this.#parent).project.root,
    })
    const running = this.#running.get(callId)
    if (running) running.log = log
    await this.#play(work, callId, log, (own ?? this.#parent).project, stop)
    const report = reportOf(log.path, work)
    const kept = await own?.release(latest(log.entries, 'changes') !== undefined)
    return kept
      ? withRemarks(report, [
          `Its work is in the worktree ${kept.root}, on the branch ${kept.branch}. The user can review and merge it there.`,
        ])
      : report
  }

  async #play(
    work: Work,
    callId: string,
    log: SessionLog,
    project: Project,
    stop: AbortSignal,
  ): Promise<void> {
    const { agent, skill, prompt } = work
    const { path: earlier } = this.#parent
    const { CLAUDE_CODE_SUBAGENT_MODEL: forced } = await project.environment()
    const named = [forced, work.model, skill?.model, agent.model].find((name) => name && name !== 'inherit')
    const chosen = latest(earlier, 'model')?.model ?? null
    const model = (await findServedModel(named, chosen, this.#services.models, stop)) ?? chosen
    const effort = agent.effort ?? latest(earlier, 'effort')?.effort
    let onIdle = (): void => {}
    const idle = new Promise<void>((resolve) => (onIdle = resolve))
    const child = this.#spawn(log, project, { parent: this.#parent, callId, agent }, onIdle)
    try {
      await child.recorder.record({
        type: 'system',
        text: await systemPromptOf(agent, project, this.#services),
      })
      if (model) await child.recorder.record({ type: 'model', model })
      if (effort) await child.recorder.record({ type: 'effort', effort })
      // Its model has had its say above.
      if (skill) child.skills.activate({ ...skill, model: undefined })
      await child.runner.send([textPart(prompt)], 'now')
      await waitFor(idle, null, stop)
    } finally {
      await child.close()
    }
  }
}
