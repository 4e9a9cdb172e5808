import type { Entry } from '#contract/entries'
import { CommandError, TurnError } from '#contract/errors'
import type { AppEvent, SessionSummary } from '#contract/events'
import { joinText } from '#contract/messages'
import type { Model } from '../agent/model'
import { chosenModel, latest } from '../history/queries'
import { isLocalHost } from '../models/profiles/endpoint'
import { askForNames, hasAutomaticTitle, type Names } from '../sessions/naming'
import type { Session } from '../sessions/session'
import { Listeners } from '../system/listeners'
import { logError } from '../system/log'
import type { Projects } from './projects'
import type { Remotes } from './remotes'
import type { Services } from './services'

/** How often a request to a local server is begun, when turns keep interrupting it. */
const MAX_ATTEMPTS = 3

interface Request {
  task: string
  model: Model
  isLocal: boolean
}

const isReply = ({ type }: Entry): boolean => type === 'assistant'

/** An attempt that gives way to a turn is thrown away, and an estimate for it would make the whole cost inexact. */
function withoutStoppedUsage(model: Model): Model {
  return {
    id: model.id,
    limits: model.limits,
    async reply(...request) {
      const reply = await model.reply(...request)
      return reply.finish === 'interrupted' ? { ...reply, usage: undefined } : reply
    },
  }
}

/**
 * Has the small model name each new session, and the branch of its new worktree. It asks after the first reply, so
 * that the reply waits for nothing. A local server may have one slot, so it is asked only while no turn runs.
 */
export class Naming {
  /** By id, the sessions that are in a turn. */
  readonly #busy = new Map<string, SessionSummary>()
  readonly #changes = new Listeners()
  readonly #running = new Map<string, { root: string; stopping: AbortController; done: Promise<void> }>()

  constructor(
    private readonly projects: Projects,
    private readonly services: Services,
    private readonly remotes: Remotes,
  ) {
    projects.closings.add(() => {
      const isClosed = (root: string): boolean => !projects.roots.includes(root)
      for (const [id, { root }] of [...this.#busy, ...this.#running]) if (isClosed(root)) this.#forget(id)
    })
  }

  observe(event: AppEvent): void {
    if (event.type === 'session-deleted') this.#forget(event.sessionId)
    if (event.type !== 'summary' || this.services.unattended) return
    const { id, root, status } = event.summary
    if (!this.projects.roots.includes(root)) return
    const begins = status === 'working' && !this.#busy.has(id) && !this.#running.has(id)
    if (status === 'working' || status.startsWith('needs-')) this.#busy.set(id, event.summary)
    else this.#busy.delete(id)
    this.#changes.notify()
    if (!begins) return

    const stopping = new AbortController()
    const done = this.#name({ root, sessionId: id }, stopping.signal)
      .catch((error: unknown) => {
        // The name from the first message stays. A turn reports what is wrong with a model.
        const isExpected =
          stopping.signal.aborted || error instanceof CommandError || error instanceof TurnError
        if (!isExpected) logError('name a session', error)
      })
      .finally(() => this.#running.delete(id))
    this.#running.set(id, { root, stopping, done })
  }

  async close(): Promise<void> {
    const running = [...this.#running.values()]
    for (const { stopping } of running) stopping.abort()
    this.#changes.notify()
    await Promise.all(running.map(({ done }) => done))
  }

  #forget(id: string): void {
    this.#busy.delete(id)
    this.#running.get(id)?.stopping.abort()
    this.#changes.notify()
  }

  #until(holds: () => boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        if (!signal.aborted && !holds()) return
        leave()
        if (signal.aborted) reject(new Error('stopped'))
        else resolve()
      }
      const leave = this.#changes.add(check)
      check()
    })
  }

  async #name(at: { root: string; sessionId: string }, signal: AbortSignal): Promise<void> {
    const { projects } = this
    const { root, sessionId } = at
    const request = await projects.inSession(at, (session) => this.#prepare(session, signal))
    if (!request) return
    const { title, branch } = await (request.isLocal
      ? this.#askBetweenTurns(request, sessionId, signal)
      : askForNames(request.model, request.task, signal))
    signal.throwIfAborted()

    if (title) {
      await projects.inSession(at, async ({ recorder }) => {
        await recorder.lock()
        if (hasAutomaticTitle(recorder.log.entries)) await recorder.record({ type: 'title', title })
      })
    }
    if (!branch || !projects.get(root).isWorktree) return
    // The agent's commands may use the branch's name.
    await this.#until(() => ![...this.#busy.values()].some((busy) => busy.root === root), signal)
    await this.remotes.whileBranchIsFree(root, () => projects.getWorktrees(root).suggestBranch(root, branch))
  }

  /** Waits for the session's first reply. `null` where the turn has none, or there is nothing to name. */
  async #prepare(session: Session, signal: AbortSignal): Promise<Request | null> {
    const { models, secrets } = this.services
    const { log, appended } = session.recorder
    if (log.entries.some(isReply)) return null
    const leave = appended.add(() => this.#changes.notify())
    await this.#until(() => log.entries.some(isReply) || !this.#busy.has(session.id), signal).finally(leave)

    const task = secrets.conceal(joinText(latest(log.path, 'user')?.parts ?? [])).trim()
    if (!task || !log.entries.some(isReply) || !hasAutomaticTitle(log.entries)) return null
    const own = chosenModel(log.path)
    const wanted = (await models.findFor('small', own)) ?? own
    const { provider } = await models.find(wanted)
    if (!provider) return null
    const model = session.model.bill(withoutStoppedUsage(await models.open(wanted)))
    return { task, model, isLocal: isLocalHost(new URL(provider.baseUrl).hostname) }
  }

  async #askBetweenTurns({ model, task }: Request, sessionId: string, signal: AbortSignal): Promise<Names> {
    const isFree = (): boolean =>
      !this.#busy.has(sessionId) && ![...this.#busy.values()].some(({ status }) => status === 'working')
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      await this.#until(isFree, signal)
      const yielding = new AbortController()
      const leave = this.#changes.add(() => isFree() || yielding.abort())
      const names = await askForNames(model, task, AbortSignal.any([signal, yielding.signal])).finally(leave)
      if (!yielding.signal.aborted) return names
    }
    return {}
  }
}
