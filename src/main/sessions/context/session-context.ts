import type { ContextView } from '#contract/context'
import type { Entry } from '#contract/entries'
import { TurnError, CommandError, type TurnFailure } from '#contract/errors'
import { computeBudget, findWindow, learnedWindow, measure, outputCap } from '../../agent/compaction/budget'
import { clearing, Compactor, type Sizes, type Target } from '../../agent/compaction/compactor'
import { listContents } from '../../agent/compaction/contents'
import { withPendingState } from '../../agent/compaction/kept'
import { splitIntoSteps } from '../../agent/compaction/plan'
import {
  isSmallWindow,
  type Model,
  type ModelRequest,
  repeatIfModelChanges,
  type ToolDefinition,
} from '../../agent/model'
import { latest } from '../../history/queries'
import type { Policy } from '../../permissions/policy'
import { isToolHidden } from '../../permissions/rules/tool-rules'
import type { ToolCatalogue } from '../../tools/catalogue'
import type { SessionServices } from '../dependencies'
import { type SessionHooks, TurnBlocked } from '../hooks'
import type { SessionModel } from '../model'
import type { SessionPermissions } from '../permissions'
import type { Recorder } from '../recorder'
import type { Reporter } from '../reporter'
import type { Runner } from '../runner'
import { addSystemPrompt, type PromptSources } from './system-prompt'

interface SessionContextOptions extends PromptSources {
  services: Pick<SessionServices, 'compaction' | 'shell'>
  recorder: Recorder
  reporter: Pick<Reporter, 'retrying' | 'showCompaction'>
  runner: Pick<Runner, 'betweenTurns'>
  model: SessionModel
  permissions: Pick<SessionPermissions, 'access'>
  hooks: Pick<SessionHooks, 'fire' | 'sessionStarted'>
  catalogue: Pick<ToolCatalogue, 'definitions'>
}

/** The size of what one session's model is sent, its compaction, and the user's changes to it. */
export class SessionContext {
  constructor(private readonly options: SessionContextOptions) {}

  /** The model and tools of the next request. Logs a new system prompt if that model needs one. */
  async target(policy?: Policy): Promise<Target> {
    const { recorder } = this.options
    const model = await this.options.model.openWithFallback()
    await recorder.recordAll(await addSystemPrompt(recorder.log, model, this.options))
    return { model, tools: await this.#tools(model, policy) }
  }

  /** Whether an overflow has just shown that the window is small. The smaller prompt may then be all that is needed. */
  async learnSmallWindow(overflow: TurnFailure): Promise<boolean> {
    const { recorder } = this.options
    const { log } = recorder
    const model = await this.options.model.open()
    if (isSmallWindow(findWindow(log.entries, model))) return false
    const learned = learnedWindow(log, model, overflow, measure(log.path, await this.#tools(model)).used)
    if (learned?.type !== 'window' || !isSmallWindow(learned.tokens)) return false
    await recorder.record(learned)
    this.options.model.noteWindow(model, 1)
    return true
  }

  /** `focus` is given when the user asks for the summary. */
  createCompactor(signal: AbortSignal, addContext: () => Promise<void>, focus?: string): Compactor {
    const { recorder, hooks, reporter, services } = this.options
    const trigger = focus === undefined ? 'auto' : 'manual'
    return new Compactor({
      log: recorder.log,
      settings: services.compaction,
      listener: reporter,
      signal,
      async beforeSummary() {
        const fields = { trigger, custom_instructions: focus ?? '' }
        const { blocks } = await hooks.fire('PreCompact', { signal, subject: trigger, fields })
        if (blocks.length === 0) return
        if (trigger === 'auto') throw new TurnBlocked()
        throw new CommandError('compaction-failed', `A PreCompact hook blocked it: ${blocks.join('\n')}`)
      },
      async record(body) {
        await recorder.record(body)
        if (body.type !== 'summary') return
        const fields = { trigger, compact_summary: body.text }
        await hooks.fire('PostCompact', { signal, subject: trigger, fields })
        await hooks.sessionStarted('compact', signal)
      },
      addContext,
      openSummaryModel: () => this.options.model.openFor('summary'),
      showWork: (isCompacting) => reporter.showCompaction(isCompacting),
    })
  }

  async view(): Promise<ContextView> {
    const { recorder, services } = this.options
    const { isAutomatic, percent } = services.compaction
    const model = await this.options.model.tryOpen()
    const tools = await this.#tools(model)
    const path = withPendingState(recorder.log.path)
    const now = measure(path, tools)
    const window = model && findWindow(recorder.log.entries, model)
    const compactsAt =
      model && window && isAutomatic ? computeBudget(window, model, now.fixed, percent).trigger : null
    return { used: now.used, window, compactsAt, ...listContents(path, now) }
  }

  /** The context providers run again when the next turn begins. */
  async compact(focus: string): Promise<Sizes | null> {
    await this.options.recorder.lock()
    return this.options.runner.betweenTurns((signal) => this.summarise(focus, signal))
  }

  /** As `compact`, for a caller that already has the turn's place. */
  async summarise(focus: string, signal: AbortSignal): Promise<Sizes | null> {
    try {
      const compactor = this.createCompactor(signal, async () => undefined, focus)
      return await repeatIfModelChanges(async () => compactor.compact(await this.target(), focus))
    } catch (error) {
      if (!(error instanceof TurnError)) throw error
      throw new CommandError('compaction-failed', error.failure.detail, error.failure.kind)
    }
  }

  /** The request that a turn would make for these entries. It logs nothing, and compacts nothing. */
  async requestWith(entries: readonly Entry[]): Promise<{ model: Model; request: ModelRequest }> {
    const { recorder, services, model: chosen } = this.options
    const { log } = recorder
    const model = await chosen.open()
    const prompt = await addSystemPrompt({ path: entries, entries: log.entries }, model, this.options)
    const path = withPendingState([...entries, ...prompt.map((body) => log.linked(body))])
    const { request, used, fixed } = measure(path, await this.#tools(model))
    const window = findWindow(log.entries, model)
    const budget = window && computeBudget(window, model, fixed, services.compaction.percent)
    const maxOutputTokens = budget ? outputCap(model, budget, used) : undefined
    return {
      model: chosen.bill(model),
      request: { ...request, maxOutputTokens, effort: chosen.effort, cacheKey: log.header.id },
    }
  }

  async drop(id: string): Promise<void> {
    const tools = await this.#tools(await this.options.model.tryOpen())
    const { recorder } = this.options
    const { path } = recorder.log
    // An item that compaction has cleared meanwhile is gone already.
    const items = splitIntoSteps(path).flatMap((step) => step.items.filter((item) => item.id === id))
    if (items.length > 0) await recorder.record(clearing(path, tools, items, 'user'))
  }

  async pin(message: string, isPinned: boolean): Promise<void> {
    const { recorder } = this.options
    const { path } = recorder.log
    const exists = path.some(({ id, type }) => id === message && (type === 'user' || type === 'assistant'))
    if (!exists) throw new CommandError('bad-request', `no message ${message}`)
    await recorder.record({ type: 'pin', message, isPinned })
  }

  async editSummary(summary: string, text: string): Promise<void> {
    const { recorder } = this.options
    const { path } = recorder.log
    if (latest(path, 'summary')?.id !== summary) throw new CommandError('summary-replaced', '')
    await recorder.record({ type: 'summary-edit', summary, text: text.toWellFormed() })
  }

  async #tools(model: Model | null, known?: Policy): Promise<ToolDefinition[]> {
    const policy = known ?? (await this.options.permissions.access()).policy
    const window = model && findWindow(this.options.recorder.log.entries, model)
    return this.options.catalogue.definitions(model?.id ?? '', window, (name) =>
      isToolHidden(name, policy.rules),
    )
  }
}
