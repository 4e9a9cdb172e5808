import { errorMessage } from '#contract/errors'
import { logged } from '../system/log'
import { waitFor } from '../system/waiting'
import { attribute } from './attribution'
import type { Marker, Markers } from './markers'
import type { Coverage, Findings, SavedSnapshot } from './protocol'
import type { Snapshot, Snapshots } from './snapshots'

/** A marker, or why none could be placed. Without one nothing can be attributed. */
type MarkerOrError = Marker | Error

/**
 * Follows one session's commands and jobs. While any of them runs, the watch keeps a snapshot. Each check reports
 * the changes since the last check, so a change is found once. Calls must not overlap.
 */
export class Watch {
  #baseline: Snapshot | null = null
  #coverage: Coverage | undefined
  #command: MarkerOrError | null = null
  #job: MarkerOrError | null = null
  /** The writes that had finished before the baseline was taken. */
  #pastWrites = new Set<string>()

  constructor(
    private readonly root: string,
    private readonly snapshots: Snapshots,
    private readonly markers: Markers,
  ) {}

  get isFollowingJobs(): boolean {
    return this.#job !== null
  }

  /** The data that another process needs to find the changes since the last check. `null` while nothing runs. */
  get baseline(): { saved: SavedSnapshot; since: number } | null {
    const saved = this.#baseline && 'id' in this.#baseline ? this.#baseline.saved : undefined
    const marker = this.#command ?? this.#job
    return saved && marker && !(marker instanceof Error) ? { saved, since: marker.since } : null
  }

  /** Gives what jobs have changed up to now. `signal` ends the wait for a first snapshot by rejecting. */
  async beginCommand(coverage: Coverage, signal: AbortSignal): Promise<Findings> {
    // A job can change anything.
    this.#coverage = { ...coverage, isComplete: coverage.isComplete && !this.#job }
    this.#command = await this.#place('command')
    if (this.#job) return this.#findChanges('job', this.#job, true)

    const taking = this.snapshots.take(this.#coverage)
    this.#baseline = (await waitFor(taking, null, signal)) === 'done' ? await taking : null
    if (!this.#baseline) {
      void taking.then((snapshot) => this.snapshots.release(snapshot))
      await this.#leave(false)
      signal.throwIfAborted()
    }
    return { files: [], gaps: [] }
  }

  /** `hasJobs` keeps the watch going. */
  async endCommand(hasJobs: boolean): Promise<Findings> {
    if (hasJobs) this.#job ??= await this.#place('job')
    const findings = await this.#findChanges('command', this.#command, hasJobs)
    await this.#leave(hasJobs)
    return findings
  }

  async lookAtJobs(hasJobs: boolean): Promise<Findings> {
    const findings = await this.#findChanges('job', this.#job, hasJobs)
    await this.#leave(hasJobs)
    return findings
  }

  #place(kind: 'command' | 'job'): Promise<MarkerOrError> {
    const continuedId = this.#command instanceof Error ? undefined : this.#command?.id
    return this.markers
      .place(kind, [this.root], continuedId)
      .catch((error: unknown) => new Error(errorMessage(error)))
  }

  async #findChanges(
    kind: 'command' | 'job',
    marker: MarkerOrError | null,
    workContinues: boolean,
  ): Promise<Findings> {
    const before = this.#baseline
    if (!before || !marker) return { files: [], gaps: [] }

    const past = this.#pastWrites
    this.#pastWrites = await this.#finishedWrites()
    const after = await this.snapshots.take(workContinues ? this.#coverage : undefined, before)
    this.#baseline = after
    try {
      if (marker instanceof Error) throw marker
      const { files, gaps } = await this.snapshots.compare(before, after, marker.since)
      const overlaps = files.length > 0 ? await marker.overlaps() : []
      const current = overlaps.filter(({ id }) => !past.has(id))
      return { files: attribute(files, kind, current), gaps }
    } catch (error) {
      const detail = errorMessage(error)
      return { files: [], gaps: [{ reason: /ENOSPC|EDQUOT/.test(detail) ? 'no-space' : 'failed', detail }] }
    } finally {
      this.snapshots.release(before)
    }
  }

  async #finishedWrites(): Promise<Set<string>> {
    const overlaps =
      this.#job instanceof Error ? [] : await this.#job?.overlaps().catch(logged('read a marker'))
    return new Set(overlaps?.flatMap(({ id, wrote }) => (wrote ? id : [])))
  }

  async #leave(hasJobs: boolean): Promise<void> {
    const ended = [this.#command]
    this.#command = null
    if (!hasJobs) {
      ended.push(this.#job)
      if (this.#baseline) this.snapshots.release(this.#baseline)
      this.#job = null
      this.#baseline = null
    }
    for (const marker of ended) if (!(marker instanceof Error)) await marker?.remove()
  }
}
