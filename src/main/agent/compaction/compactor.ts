import type { Entry, EntryBody } from '#contract/entries'
import { type TurnFailure, TurnError, CommandError } from '#contract/errors'
import type { Model, ReplyListener, ToolDefinition } from '../model'
import {
  type Budget,
  computeBudget,
  type CompactionSettings,
  learnedWindow,
  type Measure,
  measure,
  outputCap,
  scaleOfNewest,
  conversationLimit,
  findWindow,
} from './budget'
import { keptEntries } from './kept'
import {
  type Item,
  itemsSaving,
  largestFirst,
  planCompaction,
  recentStart,
  requestsToKeep,
  type Step,
  splitIntoSteps,
  tokensInEntry,
  totalTokens,
  unansweredStart,
} from './plan'
import { fallbackSummary, writeSummary } from './summary'
import { contextTooLarge, messageTooLarge } from './contents'

const MAX_REFILLS = 3
/** Clearing is enough only if it frees a good part of the room, or it would break the cache at every step. */
const ENOUGH_SHARE = 0.7
/** Above this share of the window, the instructions and memory may be why nothing fits. */
const FACTS_SHARE = 0.7
const SUMMARY = { share: 0.15, least: 400, most: 6000 }
/** For a summary by hand while the window is unknown. */
const ASSUMED_WINDOW = 32_000
/** These failures have nothing to do with the summary, so a later try may succeed and no fallback is written. */
const TEMPORARY_FAILURES = new Set<TurnFailure['kind']>([
  'auth',
  'quota',
  'rate-limit',
  'unreachable',
  'not-found',
])

interface CompactorOptions {
  log: { readonly path: readonly Entry[]; readonly entries: readonly Entry[] }
  settings: CompactionSettings
  listener: Pick<ReplyListener, 'retrying'>
  signal: AbortSignal
  record(body: EntryBody): Promise<void>
  /** Adds the context again that a summary has removed. */
  addContext(): Promise<unknown>
  beforeSummary(): Promise<unknown>
  /** `null` leaves the summary to the session's model. */
  openSummaryModel?(): Promise<Model | null>
  showWork(isCompacting: boolean): void
}

export interface Target {
  model: Model
  tools: readonly ToolDefinition[]
}

export interface Sizes {
  before: number
  after: number
}

/** Keeps the requests of one turn inside the model's window. */
export class Compactor {
  #overflows = 0
  #refills = 0
  /** Requests since the last compaction for which clearing old output was not enough. */
  #stepsSinceRefill = Infinity

  constructor(private readonly options: CompactorOptions) {}

  /** The next request. `overflow` is the server's answer to the one before, when it did not fit. */
  async fit(target: Target, overflow: TurnFailure | null): Promise<Measure> {
    const { log, settings, signal } = this.options
    let now = this.#measure(target)
    this.#overflows = overflow ? this.#overflows + 1 : 0
    this.#stepsSinceRefill++
    const learned = overflow && learnedWindow(log, target.model, overflow, now.used)
    if (learned) {
      await this.options.record(learned)
      now = this.#measure(target)
    }
    const window = findWindow(log.entries, target.model)
    if (window === null) return now
    const budgetNow = (): Budget => computeBudget(window, target.model, now.fixed, settings.percent)
    if (await this.#refreshFacts(target, now, budgetNow(), overflow !== null)) now = this.#measure(target)
    const budget = budgetNow()

    if (now.used > budget.ceiling) await this.#leaveOutMessage(target, now, budget)
    if (overflow && !settings.isAutomatic) {
      const detail = `${overflow.detail} Automatic compaction is off (DISABLE_AUTO_COMPACT), so run /compact.`
      throw new TurnError({ ...overflow, detail })
    }
    if (settings.isAutomatic && (overflow || now.used > budget.trigger)) {
      await this.#showing(() => this.#shrink(target, now, budget))
      now = this.#measure(target)
      if (signal.aborted) return now
      if (now.used > budget.ceiling)
        throw contextTooLarge('The context does not fit even when compacted.', log.path, now, window)
    }
    // Where the server did not say how much it reserves for the reply, that may be what did not fit.
    const cap =
      outputCap(target.model, budget, now.used) ?? (this.#overflows > 1 ? budget.reserve : undefined)
    return cap === undefined ? now : { ...now, request: { ...now.request, maxOutputTokens: cap } }
  }

  /** A summary that the user asked for. Returns `null` when stopped. */
  async compact(target: Target, focus: string): Promise<Sizes | null> {
    const { log, settings } = this.options
    const now = this.#measure(target)
    const steps = splitIntoSteps(log.path)
    const window = findWindow(log.entries, target.model) ?? Math.max(ASSUMED_WINDOW, now.used)
    const budget = computeBudget(window, target.model, now.fixed, settings.percent)
    const firstReply = steps.findIndex(({ opener }) => opener.type === 'assistant')
    if (firstReply === -1) throw new CommandError('nothing-to-compact', '')
    const keptFrom = Math.max(
      firstReply + 1,
      recentStart(steps, Math.min(totalTokens(steps), conversationLimit(now, budget))),
    )
    return this.#showing(() => this.#summarise(target, budget, steps[keptFrom], focus))
  }

  #measure({ tools }: Target): Measure {
    return measure(this.options.log.path, tools)
  }

  async #showing<Value>(work: () => Promise<Value>): Promise<Value> {
    this.options.showWork(true)
    return work().finally(() => this.options.showWork(false))
  }

  /**
   * Instructions that were replaced stay in the context, and memory is read only once. When the window is nearly
   * full both are read again, so that shortening either file makes room in a running session.
   */
  async #refreshFacts(
    target: Target,
    now: Measure,
    budget: Budget,
    hasOverflowed: boolean,
  ): Promise<boolean> {
    if (!hasOverflowed && now.used <= (this.options.settings.isAutomatic ? budget.trigger : budget.ceiling))
      return false
    const facts = keptEntries(this.options.log.path).flatMap((entry) =>
      entry.type === 'context' && entry.value !== undefined && /^(instructions|memory)$/.test(entry.topic)
        ? entry
        : [],
    )
    const hasReplaced = new Set(facts.map(({ topic }) => topic)).size < facts.length
    const areTheCause = now.used > budget.ceiling && now.fixed > budget.ceiling * FACTS_SHARE
    if (facts.length === 0 || !(hasReplaced || areTheCause)) return false
    await this.#clear(target, facts)
    await this.options.addContext()
    return true
  }

  /** A new message that cannot fit would fail every later request too, so a note takes its place. */
  async #leaveOutMessage(target: Target, now: Measure, { ceiling, window }: Budget): Promise<void> {
    const steps = splitIntoSteps(this.options.log.path)
    const messages = steps
      .slice(unansweredStart(steps))
      .flatMap(({ opener }) => (opener.type === 'user' ? { opener, tokens: tokensInEntry(opener) } : []))
    const [largest] = largestFirst(messages)
    const room = ceiling - now.fixed
    if (!largest || room < window / 10) return
    const scale = scaleOfNewest(this.options.log.path, target.tools, now, messages)
    if (totalTokens(messages) * scale <= room) return
    await this.#clear(target, [{ id: largest.opener.id }])
    throw messageTooLarge(largest.opener, largest.tokens * scale, window, room)
  }

  async #shrink(target: Target, now: Measure, budget: Budget): Promise<void> {
    const { log, signal } = this.options
    const steps = splitIntoSteps(log.path)
    const room = conversationLimit(now, budget)
    const { old, unseen, keptFrom } = planCompaction(steps, room / Math.max(1, this.#overflows))
    const held = (now.used - now.fixed) / now.scale
    // The server has refused this much, whatever the estimate says.
    const enough = (this.#overflows > 0 ? Math.min(room, held) : room) * ENOUGH_SHARE
    const cleared = [...old, ...unseen]
    const isEnough = cleared.length > 0 && held - totalTokens(cleared) <= enough

    if (!isEnough || unseen.length > 0 || this.#overflows > 1) this.#countRefill(now, budget)
    if (isEnough) return this.#clear(target, cleared)

    // The server may count much that the estimate cannot see, such as hidden reasoning. Then less is kept.
    const isUnexplained = this.#overflows > 0 && now.used <= budget.trigger
    const isHopeless = this.#overflows > 1 || now.used - totalTokens(cleared) * now.scale > budget.ceiling
    const cut = [
      ...(isUnexplained ? [] : [keptFrom]),
      Math.max(keptFrom, unansweredStart(steps)),
      ...(isHopeless ? [steps.length] : []),
    ].find((end) => steps.slice(0, end).some(({ opener }) => opener.type === 'assistant'))
    if (cut !== undefined) {
      await this.#summarise(target, budget, steps[cut], null)
      if (signal.aborted) return
      await this.options.addContext()
    } else if (isUnexplained) await this.#clear(target, itemsSaving(steps, held - enough))

    const after = this.#measure(target)
    const limit = after.used > budget.ceiling || unseen.length > 0 ? budget.trigger : Infinity
    await this.#clear(target, itemsSaving(splitIntoSteps(log.path), (after.used - limit) / after.scale))
  }

  /** The model that the user chose for summaries, with its own window. */
  async #findWriter({ window }: Budget): Promise<{ model: Model; budget: Budget } | undefined> {
    const { log, settings } = this.options
    const model = await this.options.openSummaryModel?.()
    if (!model) return undefined
    return {
      model,
      budget: computeBudget(findWindow(log.entries, model) ?? window, model, 0, settings.percent),
    }
  }

  #countRefill(now: Measure, { window }: Budget): void {
    this.#refills = this.#stepsSinceRefill <= 1 ? this.#refills + 1 : 0
    this.#stepsSinceRefill = 0
    if (this.#refills < MAX_REFILLS) return
    const cause = 'The context filled up again straight after compaction, three times in a row.'
    throw contextTooLarge(cause, this.options.log.path, now, window)
  }

  async #clear({ tools }: Target, items: readonly Pick<Item, 'id'>[]): Promise<void> {
    if (items.length > 0) await this.options.record(clearing(this.options.log.path, tools, items, 'auto'))
  }

  /** `focus` is `null` when the user did not ask for the summary. Then a fallback replaces a summary that fails. */
  async #summarise(
    target: Target,
    budget: Budget,
    kept: Step | undefined,
    focus: string | null,
  ): Promise<Sizes | null> {
    await this.options.beforeSummary()
    const { log, listener, signal } = this.options
    const { model, tools } = target
    const now = this.#measure(target)
    const room = conversationLimit(now, budget)
    const path = [...log.path]
    const keptFrom = kept?.opener.id ?? null
    const end = kept ? path.findLastIndex(({ id }) => id === keptFrom) : path.length
    const tokens = Math.min(SUMMARY.most, Math.max(SUMMARY.least, room * SUMMARY.share))
    const job = { path, end, focus: focus ?? '', model, budget, scale: now.scale, tokens, listener, signal }

    const written = await writeSummary({ ...job, ...(await this.#findWriter(budget)) })
    if (signal.aborted) return null
    if ('failure' in written && (focus !== null || TEMPORARY_FAILURES.has(written.failure.kind))) {
      throw new TurnError(written.failure)
    }
    const summary = {
      type: 'summary' as const,
      ...('text' in written ? { text: written.text } : { text: fallbackSummary(job), isFallback: true }),
      keptFrom,
      requests: requestsToKeep(path, end, room),
      usage: written.usage,
    }
    const sizes = sizesAround(log.path, tools, { ...summary, before: 0, after: 0 })
    await this.options.record({ ...summary, ...sizes })
    return sizes
  }
}

export function clearing(
  path: readonly Entry[],
  tools: readonly ToolDefinition[],
  items: readonly Pick<Item, 'id'>[],
  by: 'auto' | 'user',
): EntryBody {
  const body = { type: 'cleared' as const, items: items.map(({ id }) => id), by, before: 0, after: 0 }
  return { ...body, ...sizesAround(path, tools, body) }
}

/** The facts that a summary drops are counted in, since they are added again. */
function sizesAround(path: readonly Entry[], tools: readonly ToolDefinition[], body: EntryBody): Sizes {
  const before = measure(path, tools)
  const after = measure([...path, { ...body, id: '', parent: null, at: 0 }], tools)
  return { before: before.used, after: after.used + before.fixed - after.fixed }
}
