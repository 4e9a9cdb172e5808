import { randomUUID } from 'node:crypto'
import { emptyResult, type Review, type ReviewResult } from '#contract/code-review'
import { CommandError, errorMessage } from '#contract/errors'
import type { Scope } from '#contract/review'
import { titleFrom } from '#contract/titles'
import instructions from '#resources/prompts/review.md?raw'
import type { Agent } from '../extensions/agents/agent'
import { latest } from '../history/queries'
import { ReviewedChanges, type ReviewSource } from '../review/reviewed-changes'
import { readAnswer } from '../review/reviewer-answer'
import { logError } from '../system/log'
import { reportFindingsTool } from '../tools/report-findings'
import type { SessionModel } from './model'
import type { Recorder } from './recorder'
import type { Subagents } from './subagents'

const MAX_DIFF_CHARACTERS = 120_000
/** Used where the model's context window is unknown. */
const DEFAULT_DIFF_CHARACTERS = 60_000

const REVIEWER: Agent = {
  name: 'code-review',
  description: 'Reviews changes',
  origin: { scope: 'built-in', file: null },
  prompt: instructions.trim(),
  tools: ['Read', 'LS', 'Glob', 'Grep', reportFindingsTool.name],
  isReadOnly: true,
  maxTurns: 60,
}

interface CodeReviewOptions {
  recorder: Recorder
  model: Pick<SessionModel, 'window' | 'refreshWindow'>
  subagents: Pick<Subagents, 'runOutsideTurn'>
  /** The reviewer has started or ended. */
  onChange(): void
}

interface ReviewRequest {
  scopes: readonly Scope[]
  focus: string
}

/** Runs a session's reviews, one at a time. A review is no part of a turn, and may run beside one. */
export class CodeReview {
  #running: { stopping: AbortController; review: Promise<Review> } | null = null
  #isReading = false

  constructor(private readonly options: CodeReviewOptions) {}

  /** False for a request that finds nothing to review. */
  get isReading(): boolean {
    return this.#isReading
  }

  async run(source: ReviewSource, request: ReviewRequest): Promise<Review> {
    if (this.#running) throw new CommandError('review-running', '')
    const stopping = new AbortController()
    const review = this.#record(source, request, stopping.signal).finally(() => {
      this.#running = null
      this.#setReading(false)
    })
    this.#running = { stopping, review }
    return review
  }

  async stop(): Promise<void> {
    this.#running?.stopping.abort()
    // The caller of `run` gets any error.
    await Promise.allSettled([this.#running?.review])
  }

  #setReading(isReading: boolean): void {
    if (isReading === this.#isReading) return
    this.#isReading = isReading
    this.options.onChange()
  }

  async #record(
    source: ReviewSource,
    { scopes, focus }: ReviewRequest,
    signal: AbortSignal,
  ): Promise<Review> {
    const { recorder } = this.options
    await recorder.lock()
    const changes = await ReviewedChanges.open(source, scopes)
    const { scope, list } = changes
    const reviewId = `review-${randomUUID()}`
    const start = { scope, base: list.base, focus, fileCount: list.files.length + list.omitted }
    if (!latest(recorder.log.entries, 'title')?.title)
      await recorder.record({ type: 'title', title: titleFrom(`/review ${focus}`) })
    await recorder.record({ type: 'review', reviewId, ...start })
    this.#setReading(true)

    const result = await this.#ask(changes, focus, reviewId, signal).catch((error: unknown): ReviewResult => {
      if (signal.aborted) return emptyResult('stopped')
      logError('review changes', error)
      return { ...emptyResult('failed'), failure: { kind: 'internal', detail: errorMessage(error) } }
    })
    result.remarks = source.conceal(result.remarks)
    const end = { type: 'review-end', reviewId, ...result } as const
    await recorder.record(end).catch((error: unknown) => {
      recorder.showUnrecorded(end)
      throw error
    })
    return { ...start, ...result }
  }

  async #ask(
    changes: ReviewedChanges,
    focus: string,
    reviewId: string,
    signal: AbortSignal,
  ): Promise<ReviewResult> {
    const { model, subagents } = this.options
    await model.refreshWindow()
    // A character for each token gives the diff about a third of the window, and leaves room for reading.
    const limit = Math.min(model.window ?? DEFAULT_DIFF_CHARACTERS, MAX_DIFF_CHARACTERS)
    const prompt = await changes.describe(focus, limit, signal)
    signal.throwIfAborted()
    const task = { agent: REVIEWER, title: REVIEWER.description, prompt }
    const entries = await subagents.runOutsideTurn(task, [reportFindingsTool], reviewId, signal)
    const { claims, ...answer } = readAnswer(entries)
    return { ...answer, findings: await changes.place(claims), leftOut: changes.leftOut }
  }
}
