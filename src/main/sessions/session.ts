import type { Entry } from '#contract/entries'
import type { Retry, SessionSnapshot, SessionSummary } from '#contract/events'
import { textOf } from '#contract/messages'
import type { RestoreReport } from '#contract/restores'
import { currentCommit } from '../git/head'
import { findCall, lastSeen, latest } from '../history/queries'
import type { SessionLog } from '../history/session-log'
import type { Approvals } from '../tools/pipeline/approval'
import { Authorship } from '../tools/pipeline/authorship/authorship'
import type { ToolCatalogue } from '../tools/catalogue'
import { Journal } from '../tools/pipeline/journal'
import type { ToolPipeline } from '../tools/pipeline/pipeline'
import { Staging } from '../undo/staging'
import { Undo } from '../undo/undo'
import { Jobs } from '../workspace/jobs/jobs'
import type { Encodings } from '../workspace/text/text'
import { SessionContext } from './context/session-context'
import { SessionHooks } from './hooks'
import { JobEndings } from './job-endings'
import { JobWaits } from './job-waits'
import { parentRelay } from './subagents/parent-relay'
import { SessionPermissions } from './permissions'
import { approvalsOf, pipelineOf } from './pipeline'
import type { Project } from '../projects/project'
import { Questions } from './questions'
import { Recorder } from './recorder'
import { Reporter } from './events/reporter'
import { type Opening, Runner } from './runner'
import type { Services } from '../projects/services'
import { SessionSkills } from './skills'
import { type Delegation, Subagents } from './subagents/subagents'
import { titleFrom } from '#contract/titles'
import { catalogueOf } from './tools'
import { playTurn } from './turn'

/** Files may have changed by then, other than by an edit. */
function followsUnseenChanges(entry: Entry): boolean {
  return (
    entry.type === 'user' || entry.type === 'restore-end' || (entry.type === 'changes' && entry.by !== 'tool')
  )
}

/** One open session: its parts, joined up. */
export class Session {
  readonly id: string
  readonly project: Project
  readonly recorder: Recorder
  readonly runner: Runner
  readonly questions: Questions
  readonly permissions: SessionPermissions
  readonly context: SessionContext
  readonly catalogue: ToolCatalogue
  readonly pipeline: ToolPipeline
  readonly hooks: SessionHooks
  readonly skills: SessionSkills
  readonly subagents: Subagents
  /** Present for a subagent. */
  readonly delegation: Delegation | undefined
  readonly jobs: Jobs
  readonly jobWaits: JobWaits
  readonly journal: Journal
  readonly undo: Undo
  /** Where long command output is saved. */
  readonly outputFolder: string
  readonly #services: Services
  readonly #reporter: Reporter
  readonly #jobEndings: JobEndings
  readonly #approvals: Approvals
  readonly #withdrawServers: () => void
  #isHalting = false

  constructor(
    log: SessionLog,
    project: Project,
    services: Services,
    onIdle: () => void,
    delegation?: Delegation,
  ) {
    const changed = (): void => this.#reporter.stateChanged()
    const sessionId = log.header.id
    this.id = sessionId
    this.project = project
    this.delegation = delegation
    this.outputFolder = delegation?.parent.outputFolder ?? services.storage.own('output', sessionId)
    this.#services = services
    this.#reporter = new Reporter({
      log,
      parent: delegation && delegation.parent.#reporter,
      emit: delegation ? () => undefined : services.emit,
      state: () => ({
        workingSince: this.runner.workingSince,
        questions: this.questions.open,
        queue: this.runner.queue,
        returned: this.runner.returned,
        jobs: this.jobWaits.summaries,
        heldElsewhere: this.recorder.isHeldElsewhere,
        mode: this.permissions.mode,
        modes: this.permissions.modes,
      }),
    })
    const relay = delegation && parentRelay(delegation, project.root)
    this.recorder = new Recorder(log, services.storage.own('claims'), (entry) => {
      this.#reporter.logged(entry)
      relay?.(entry)
      if (followsUnseenChanges(entry)) project.languageServers.markStale()
      if (entry.type === 'result') this.#jobEndings.log().catch(() => undefined)
    })
    this.questions = delegation?.parent.questions ?? new Questions(changed)
    this.hooks = new SessionHooks(this, services)
    this.skills = new SessionSkills(this, services)
    this.subagents = new Subagents(
      this,
      services,
      (own, place, given, ended) => new Session(own, place, services, ended, given),
    )
    this.permissions = new SessionPermissions({
      project,
      services,
      recorder: this.recorder,
      outputFolder: this.outputFolder,
      granted: () => this.skills.active.flatMap(({ allowedTools }) => allowedTools),
      disallowed: () => this.skills.active.flatMap(({ disallowedTools }) => disallowedTools),
      delegation: delegation && { parent: delegation.parent.permissions, agent: delegation.agent },
    })
    this.permissions.changes.add(changed)
    this.jobs = new Jobs({
      ...services,
      root: project.root,
      outputFolder: this.outputFolder,
      encoding: () => project.settings.encoding,
      onChange: () => {
        changed()
        // A log that cannot be written is reported by the next turn.
        this.#logJobs().catch(() => undefined)
        if (this.jobWaits.shouldWake) this.runner.wake().catch(() => undefined)
      },
    })
    this.jobWaits = new JobWaits(this.jobs, changed)
    this.#withdrawServers = project.servers.add(this.jobs)
    this.#jobEndings = new JobEndings(this.jobs, this.recorder)
    const { root } = project
    const staging = new Staging({ root, environment: services.environment, isTrusted: () => project.trusted })
    this.journal = new Journal({
      authorship: new Authorship({
        root,
        home: services.storage.userHome,
        blobs: services.blobs,
        staging,
        isUserActive: services.isUserActive,
        latestStart: () => this.jobs.latestStart,
        findInput: (callId) => findCall(this.path, callId)?.arguments ?? '',
      }),
      tracker: project.tracker,
      blobs: services.blobs,
      sessionId: log.header.id,
      parent: delegation && {
        sessionId: delegation.parent.recorder.log.header.id,
        callId: delegation.callId,
      },
      runningJobs: () => this.#runningJobs,
      record: async (body) => {
        await this.recorder.record(body)
        // A subagent's changes count in its parent's turn.
        if (body.type === 'changes' && !body.memory)
          await delegation?.parent.recorder.record({
            ...body,
            callId: delegation.callId,
            ...(delegation.parent.project.root !== root && { staged: undefined }),
          })
      },
    })
    this.recorder.recover = (append) => this.journal.recover(append, () => log.entries)
    this.undo = new Undo({
      staging,
      root: project.root,
      blobs: services.blobs,
      tracker: project.tracker,
      entries: () => log.entries,
      record: async (body, parent) => {
        if (body.type === 'restore-end')
          await services.gitCopies.restoreUnder(project.root).catch(() => undefined)
        return this.recorder.append(body, parent)
      },
      encodings: (file) => this.encodings(file),
      settle: () => this.journal.settle(),
    })
    this.context = new SessionContext(this, services, this.#reporter)
    this.catalogue = catalogueOf(this, services)
    this.#approvals = approvalsOf(this, services)

    this.pipeline = pipelineOf(this, services, this.#approvals, this.#reporter)

    const { recorder } = this
    this.runner = new Runner({
      open: (opening) => this.#open(opening),
      work: async (opening, signal) =>
        (await playTurn({ session: this, services, listener: this.#reporter }, opening, signal)) === 'done',
      // A fork copies the entries of the original's queue, which is not its own.
      queued: latest(log.entries, 'queue', ({ at }) => at > log.header.createdAt)?.messages ?? [],
      saveQueue: (messages) => recorder.record({ type: 'queue', messages }),
      shouldWake: () => this.jobWaits.shouldWake && !this.#isHalting,
      onStop: () => this.jobWaits.cancel(),
      onChange: changed,
      onIdle: () => {
        // Whoever closes a session needs no telling that its turn has ended.
        if (this.#isHalting) return changed()
        this.#reporter.becameIdle()
        onIdle()
      },
    })
  }

  get path(): readonly Entry[] {
    return this.recorder.log.path
  }

  /** The encodings that the model and the settings have named for a file, by its real path. */
  encodings(file: string): Encodings {
    return { seen: lastSeen(this.path, file), project: this.project.settings.encoding }
  }

  get summary(): SessionSummary {
    return this.#reporter.summary
  }

  /** Nobody is looking and nothing runs, so another process may have the session. */
  get isUnused(): boolean {
    return (
      !this.#reporter.isWatched &&
      this.runner.workingSince === null &&
      this.#runningJobs.length === 0 &&
      !this.jobWaits.isWaiting
    )
  }

  /** Nothing would be lost by closing the session now and opening it again from its log. */
  get isAtRest(): boolean {
    const hasState =
      this.summary.unread ||
      this.jobs.list().length > 0 ||
      !this.jobs.shell.isFresh ||
      this.permissions.hasState ||
      this.skills.hooks.length > 0 ||
      this.hooks.hasState ||
      this.#approvals.hasState
    return this.recorder.log.isSaved && this.isUnused && !hasState
  }

  watch(): SessionSnapshot {
    if (!this.#services.unattended) {
      this.project.tracker.prepare()
      void this.project.connectServers()
    }
    return this.#reporter.watch()
  }

  /** Runs a restore with the turn stopped. The chosen model and effort outlast a move in the conversation. */
  restore(work: (undo: Undo) => Promise<RestoreReport>): Promise<RestoreReport> {
    return this.runner.whileStopped(async () => {
      await this.recorder.claim()
      const model = latest(this.path, 'model')?.model
      const effort = latest(this.path, 'effort')?.effort ?? null
      const report = await work(this.undo)
      if ((latest(this.path, 'effort')?.effort ?? null) !== effort)
        await this.recorder.record({ type: 'effort', effort })
      if (model && latest(this.path, 'model')?.model !== model)
        await this.recorder.record({ type: 'model', model })
      return report
    })
  }

  /** Shows that a call's judge waits for the endpoint, or with `null` that the wait is over. */
  showRetry(callId: string, retry: Retry | null): void {
    this.#reporter.showRetry(callId, retry)
  }

  unwatch(): void {
    this.#reporter.unwatch()
  }

  /** Ends the turn and the jobs. Nothing is logged after it. */
  async halt(): Promise<void> {
    this.#isHalting = true
    await this.runner.stop()
    await this.subagents.stopAll()
    await this.jobs.close()
    await this.#logJobs().catch(() => undefined)
  }

  async close(): Promise<void> {
    this.permissions.close()
    this.#withdrawServers()
    await this.halt()
    await this.recorder.close()
  }

  get #runningJobs(): string[] {
    return this.jobs.list().flatMap(({ id, status }) => (status === 'running' ? id : []))
  }

  async #open(opening: Opening): Promise<void> {
    await this.recorder.claim()
    await this.journal.settle()
    if (opening.kind !== 'message') return
    if (!this.summary.title)
      await this.recorder.record({ type: 'title', title: titleFrom(textOf(opening.parts)) })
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
}
