import { isDeepStrictEqual } from 'node:util'
import type { Entry } from '#contract/entries'
import type { Retry, SessionSnapshot, SessionState, SessionSummary } from '#contract/events'
import { textOf } from '#contract/messages'
import type { RestoreReport } from '#contract/restores'
import { applyEntries, emptyTranscript } from '#contract/transcript'
import type { ReplyListener } from '../agent/model'
import { currentCommit } from '../git/head'
import { latest, seenHash } from '../history/queries'
import type { SessionLog } from '../history/session-log'
import { Approvals } from '../tools/approval'
import { Journal } from '../tools/journal'
import { ToolPipeline } from '../tools/pipeline'
import { Undo } from '../undo/undo'
import { WorkspaceFiles } from '../workspace/files'
import { Jobs } from '../workspace/jobs'
import { Feed } from './feed'
import { JobEndings } from './job-endings'
import type { Project } from './project'
import { Questions } from './questions'
import { Recorder } from './recorder'
import { type Opening, Runner } from './runner'
import type { Services } from './services'
import { activityOf, statusOf } from './summary'
import { titleFrom } from './titles'
import { playTurn } from './turn'

/** One open session: its parts joined up, and its state reported to whoever is looking. */
export class Session {
  readonly id: string
  readonly project: Project
  readonly recorder: Recorder
  readonly runner: Runner
  readonly questions: Questions
  readonly jobs: Jobs
  readonly journal: Journal
  readonly undo: Undo
  /** Where long command output is saved. */
  readonly outputFolder: string
  readonly #services: Services
  readonly #feed: Feed
  readonly #jobEndings: JobEndings
  readonly #approvals: Approvals
  readonly #running = new Map<string, number>()
  #retry: Retry | null = null
  #title: string
  #isWatched = false
  #isUnread = false
  #reported: SessionSummary | undefined

  constructor(log: SessionLog, project: Project, services: Services, onIdle: () => void) {
    const changed = (): void => this.#reportState()
    const sessionId = log.header.id
    this.id = sessionId
    this.project = project
    this.outputFolder = services.storage.own('output', sessionId)
    this.#services = services
    this.#title = latest(log.entries, 'title')?.title ?? ''
    this.#feed = new Feed((seq, event) => {
      if (this.#isWatched) services.emit({ type: 'session', sessionId, seq, event })
    })
    this.recorder = new Recorder(log, services.storage.own('claims'), (entry) => this.#onEntry(entry))
    this.questions = new Questions(changed)
    this.jobs = new Jobs({
      ...services,
      root: project.root,
      outputFolder: this.outputFolder,
      onChange: () => {
        changed()
        // A log that cannot be written is reported by the next turn.
        this.#logJobs().catch(() => undefined)
      },
    })
    this.#jobEndings = new JobEndings(this.jobs, this.recorder)
    this.journal = new Journal({
      tracker: project.tracker,
      blobs: services.blobs,
      runningJobs: () => this.jobs.list().flatMap(({ id, status }) => (status === 'running' ? id : [])),
      record: (body) => this.recorder.record(body),
    })
    this.undo = new Undo({
      root: project.root,
      blobs: services.blobs,
      tracker: project.tracker,
      entries: () => log.entries,
      record: (body, parent) => this.recorder.append(body, parent),
      settle: () => this.journal.settle(),
    })
    this.#approvals = this.#makeApprovals()

    const { recorder, jobs } = this
    const turnParts = {
      project,
      services,
      recorder,
      jobs,
      journal: this.journal,
      pipeline: this.#makePipeline(),
      listener: this.#makeListener(),
    }
    this.runner = new Runner({
      open: (opening) => this.#open(opening),
      work: async (opening, signal) => (await playTurn(turnParts, opening, signal)) === 'done',
      // A fork copies the entries of the original's queue, which is not its own.
      queued: latest(log.entries, 'queue', ({ at }) => at > log.header.createdAt)?.messages ?? [],
      saveQueue: (messages) => recorder.record({ type: 'queue', messages }),
      onChange: changed,
      onIdle: () => {
        this.#isUnread = !this.#isWatched
        changed()
        onIdle()
      },
    })
  }

  get path(): readonly Entry[] {
    return this.recorder.log.path
  }

  get summary(): SessionSummary {
    const state = this.#state
    const lastTurn = this.path.findLast((entry) => entry.type === 'user' || entry.type === 'turn-end')
    return {
      id: this.id,
      root: this.project.root,
      title: this.#title,
      // A fork is newer than the turns that it copied.
      updatedAt: Math.max(lastTurn?.at ?? 0, this.recorder.log.header.createdAt),
      status: statusOf(this.path, state),
      activity: activityOf(this.path, state),
      unread: this.#isUnread,
    }
  }

  /** Nobody is looking and nothing runs, so another process may have the session. */
  get isUnused(): boolean {
    const { workingSince, jobs } = this.#state
    return !this.#isWatched && workingSince === null && jobs.every(({ status }) => status !== 'running')
  }

  /** Nothing would be lost by closing the session now and opening it again from its log. */
  get isAtRest(): boolean {
    const hasState = this.#isUnread || this.jobs.list().length > 0 || this.#approvals.hasGrants
    return this.recorder.log.isSaved && this.isUnused && !hasState
  }

  watch(): SessionSnapshot {
    this.#isWatched = true
    this.#isUnread = false
    this.#reportSummary()
    if (!this.#services.unattended) this.project.tracker.prepare()
    return {
      ...this.#feed.position,
      transcript: applyEntries(emptyTranscript, this.path),
      state: this.#state,
    }
  }

  /** Runs a restore with the turn stopped. The chosen model outlasts a move in the conversation. */
  restore(work: (undo: Undo) => Promise<RestoreReport>): Promise<RestoreReport> {
    return this.runner.whileStopped(async () => {
      await this.recorder.claim()
      const model = latest(this.path, 'model')?.model
      const report = await work(this.undo)
      if (model && latest(this.path, 'model')?.model !== model)
        await this.recorder.record({ type: 'model', model })
      this.#reportSummary()
      return report
    })
  }

  unwatch(): void {
    this.#isWatched = false
  }

  /** Ends the turn and the jobs. Nothing is logged after it. */
  async halt(): Promise<void> {
    // Whoever closes a session needs no telling that its turn has ended.
    this.#isWatched = true
    await this.runner.stop()
    await this.jobs.close()
    await this.#logJobs().catch(() => undefined)
  }

  async close(): Promise<void> {
    await this.halt()
    await this.recorder.close()
  }

  get #state(): SessionState {
    return {
      workingSince: this.runner.workingSince,
      questions: this.questions.open,
      queue: this.runner.queue,
      jobs: this.jobs.list(),
      running: Object.fromEntries(this.#running),
      retry: this.#retry,
      heldElsewhere: this.recorder.isHeldElsewhere,
    }
  }

  async #open(opening: Opening): Promise<void> {
    await this.recorder.claim()
    await this.journal.settle()
    if (opening.kind !== 'message') return
    if (!this.#title) await this.recorder.record({ type: 'title', title: titleFrom(textOf(opening.parts)) })
    await this.recorder.record({
      type: 'user',
      parts: opening.parts,
      head: await currentCommit(this.project.root),
    })
  }

  async #logJobs(): Promise<void> {
    await this.journal.settle()
    await this.#jobEndings.log()
  }

  #onEntry(entry: Entry): void {
    this.#feed.publish({ type: 'entry', entry })
    if (entry.type === 'result' && this.#running.delete(entry.callId)) this.#reportState()
    if (entry.type === 'result') this.#jobEndings.log().catch(() => undefined)
    if (entry.type === 'turn-end') this.#running.clear()
    if (entry.type === 'assistant' || entry.type === 'turn-end') this.#setRetry(null)
    if (entry.type === 'title') {
      this.#title = entry.title
      this.#reportState()
    }
  }

  #setRetry(retry: Retry | null): void {
    if (retry === this.#retry) return
    this.#retry = retry
    this.#reportState()
  }

  #reportState(): void {
    this.#feed.publish({ type: 'state', state: this.#state })
    this.#reportSummary()
  }

  #reportSummary(): void {
    const { summary } = this
    if (isDeepStrictEqual(summary, this.#reported)) return
    this.#reported = summary
    this.#services.emit({ type: 'summary', summary })
  }

  #makeListener(): ReplyListener {
    return {
      delta: (delta) => {
        this.#setRetry(null)
        this.#feed.stream(delta)
      },
      retrying: (retry) => {
        this.#feed.publish({ type: 'reply-discarded' })
        this.#setRetry(retry)
      },
    }
  }

  #makeApprovals(): Approvals {
    const { storage, unattended } = this.#services
    return new Approvals({
      policy: () => ({
        root: this.project.root,
        storageHome: storage.home,
        readable: [this.outputFolder],
        allowedTools: this.project.options.allowedTools ?? [],
      }),
      ask: unattended ? null : (request, signal) => this.questions.askPermission(request, signal),
      record: (body) => this.recorder.record(body),
    })
  }

  #makePipeline(): ToolPipeline {
    const { catalogue, secrets, blobs, unattended } = this.#services
    const { root, search } = this.project
    return new ToolPipeline({
      catalogue,
      journal: this.journal,
      undo: this.undo,
      secrets,
      workspace: { root, files: new WorkspaceFiles(root), search, jobs: this.jobs, blobs },
      approvals: this.#approvals,
      record: (body) => this.recorder.record(body),
      seenHash: (file) => seenHash(this.path, file),
      started: (callId) => {
        this.#running.set(callId, Date.now())
        this.#reportState()
      },
      showOutput: (callId, output) => {
        if (this.#running.has(callId)) this.#feed.stream({ output: { [callId]: output } })
      },
      askUser: async (callId, choices, signal) =>
        unattended ? null : this.questions.askChoices(callId, choices, signal),
    })
  }
}
