import type { ContextView } from '#contract/context'
import { TurnError, CommandError } from '#contract/errors'
import {
  computeBudget,
  type Measure,
  measure,
  maxResultTokens,
  findWindow,
} from '../../agent/compaction/budget'
import { clearing, Compactor, type Sizes, type Target } from '../../agent/compaction/compactor'
import { listContents } from '../../agent/compaction/contents'
import { withPendingState } from '../../agent/compaction/kept'
import { splitIntoSteps } from '../../agent/compaction/plan'
import type { Model, ToolDefinition } from '../../agent/model'
import { latest } from '../../history/queries'
import type { KnownModel } from '../../models/catalogue/known-model'
import type { Policy } from '../../permissions/policy'
import { isToolHidden } from '../../permissions/rules/tool-rules'
import { requireAvailable } from '../../settings/turn-checks'
import { TurnBlocked } from '../hooks'
import type { Reporter } from '../events/reporter'
import type { Services } from '../../projects/services'
import type { Session } from '../session'

/** What one session's model is sent: its size, its compaction, and the user's changes to it. */
export class SessionContext {
  readonly #session: Session
  readonly #services: Services
  readonly #reporter: Reporter
  #window: number | null = null
  #scale = 1

  constructor(session: Session, services: Services, reporter: Reporter) {
    this.#session = session
    this.#services = services
    this.#reporter = reporter
  }

  /** As of the last request. */
  get window(): number | null {
    return this.#window
  }

  get resultTokens(): number {
    return maxResultTokens(this.#window, this.#scale)
  }

  /** Notes the size of the window that tool results have to fit. */
  noteWindow(model: Model, measured?: Measure): void {
    this.#window = findWindow(this.#session.recorder.log.entries, model)
    this.#scale = measured?.scale ?? this.#scale
  }

  /** The model of the skill in force, or that the session has chosen, or the default one. */
  async openModel(): Promise<KnownModel> {
    const { skills, path, project } = this.#session
    const ofSkill = skills.active.findLast(({ model }) => model)?.model
    const model = await this.#services.models.open(ofSkill ?? latest(path, 'model')?.model ?? null)
    requireAvailable(model.id, project.settings)
    return model
  }

  async target(policy?: Policy): Promise<Target> {
    const model = await this.openModel()
    return { model, tools: await this.#tools(model, policy) }
  }

  compactor(brief: () => Promise<unknown>, signal: AbortSignal, focus?: string): Compactor {
    const { recorder, hooks } = this.#session
    const trigger = focus === undefined ? 'auto' : 'manual'
    return new Compactor({
      log: recorder.log,
      settings: this.#services.compaction,
      listener: this.#reporter,
      signal,
      async beforeSummary() {
        const { blocks } = await hooks.fire('PreCompact', {
          signal,
          subject: trigger,
          fields: { trigger, custom_instructions: focus ?? '' },
        })
        if (blocks.length === 0) return
        if (trigger === 'auto') throw new TurnBlocked()
        throw new CommandError('compaction-failed', `A PreCompact hook blocked it: ${blocks.join('\n')}`)
      },
      async record(body) {
        await recorder.record(body)
        if (body.type !== 'summary') return
        await hooks.fire('PostCompact', {
          signal,
          subject: trigger,
          fields: { trigger, compact_summary: body.text },
        })
        await hooks.sessionStarted('compact', signal)
      },
      brief,
      showWork: (isCompacting) => this.#reporter.showCompaction(isCompacting),
    })
  }

  async view(): Promise<ContextView> {
    // Without a model the contents can still be shown.
    const target = await this.target().catch(() => null)
    const tools = target?.tools ?? (await this.#tools(null))
    const { entries } = this.#session.recorder.log
    const path = withPendingState(this.#session.path)
    const { isAutomatic, percent } = this.#services.compaction
    const now = measure(path, tools)
    const window = target && findWindow(entries, target.model)
    const compactsAt =
      target && window && isAutomatic ? computeBudget(window, target.model, now.fixed, percent).trigger : null
    return { used: now.used, window, compactsAt, ...listContents(path, now) }
  }

  /** The facts are told again when the next turn begins. */
  async compact(focus: string): Promise<Sizes | null> {
    await this.#session.recorder.claim()
    return this.#session.runner.betweenTurns(async (signal) => {
      try {
        return await this.compactor(async () => undefined, signal, focus).compact(await this.target(), focus)
      } catch (error) {
        throw error instanceof TurnError ? new CommandError('compaction-failed', error.failure.detail) : error
      }
    })
  }

  async drop(id: string): Promise<void> {
    const tools = await this.#tools(await this.openModel().catch(() => null))
    const { path, recorder } = this.#session
    // One that compaction has cleared meanwhile is gone already.
    const items = splitIntoSteps(path).flatMap((step) => step.items.filter((item) => item.id === id))
    if (items.length > 0) await recorder.record(clearing(path, tools, items, 'user'))
  }

  async pin(message: string, isPinned: boolean): Promise<void> {
    const { path, recorder } = this.#session
    const exists = path.some(({ id, type }) => id === message && (type === 'user' || type === 'assistant'))
    if (!exists) throw new CommandError('bad-request', `no message ${message}`)
    await recorder.record({ type: 'pin', message, isPinned })
  }

  async editSummary(summary: string, text: string): Promise<void> {
    const { path, recorder } = this.#session
    if (latest(path, 'summary')?.id !== summary) throw new CommandError('summary-replaced', '')
    await recorder.record({ type: 'summary-edit', summary, text: text.toWellFormed() })
  }

  async #tools(model: Model | null, known?: Policy): Promise<ToolDefinition[]> {
    const policy = known ?? (await this.#session.permissions.access()).policy
    return this.#session.catalogue.definitions(model?.id ?? '', (name) => isToolHidden(name, policy.rules))
  }
}
