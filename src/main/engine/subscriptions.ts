import path from 'node:path'
import type { CommandInput, Handlers } from '#contract/commands'
import { CommandError } from '#contract/errors'
import type { AppEvent } from '#contract/events'
import type { Projects } from '../projects/projects'
import { isInside } from '../system/fs/paths'
import { logged } from '../system/log'

export type SubscriptionCommandName =
  | `session.${'subscribe' | 'unsubscribe'}`
  | `files.${'watch' | 'unwatch'}`
  | `terminal.${'show' | 'hide'}`
  | 'engine.unsubscribeAll'

/** The sessions, files and terminals that one client has on screen. Each is watched while any client shows it. */
export class Subscriptions {
  readonly commands: Handlers<SubscriptionCommandName>
  /** The root of each session, by its id. */
  readonly #sessions = new Map<string, string>()
  /** By root. */
  readonly #files = new Map<string, CommandInput<'files.watch'>>()
  /** By view id. */
  readonly #terminals = new Map<string, CommandInput<'terminal.show'>>()

  /** `all` gives the subscriptions of every client, these included. */
  constructor(
    private readonly projects: Projects,
    private readonly all: () => Subscriptions[],
  ) {
    this.commands = {
      'session.subscribe': (at) => {
        void projects.getSessions(at.root).showLatest(at.sessionId)
        this.#sessions.set(at.sessionId, at.root)
        return projects.inSession(at, async (session) => {
          // A session that cannot be written, on a full disk say, can still be read. Sending reports why.
          if (session.recorder.log.isSaved) await session.recorder.tryLock().catch(logged('lock a session'))
          const snapshot = session.watch()
          // The client may have left while the log was read.
          if (!this.#isShown(at.sessionId)) session.unwatch()
          return snapshot
        })
      },
      'session.unsubscribe': ({ root, sessionId }) => this.#unsubscribe(root, sessionId),
      'files.watch': (shown) => {
        if (!projects.isTrusted(shown.root)) throw new CommandError('untrusted', shown.root)
        this.#files.set(shown.root, shown)
        return this.#updateWatcher(shown.root)
      },
      'files.unwatch': ({ root }) => this.#unwatch(root),
      'terminal.show': (shown) => {
        const { root, id, view, size } = shown
        const terminal = projects.get(root).terminals.find(id)
        for (const earlier of this.#terminals.values()) if (earlier.id === id) this.#hide(earlier.view)
        this.#terminals.set(view, shown)
        terminal?.send({ type: 'show', view, size })
      },
      'terminal.hide': ({ view }) => this.#hide(view),
      'engine.unsubscribeAll': () => this.clear(),
    }
  }

  /** Whether the event is for this client. */
  accepts(event: AppEvent): boolean {
    if (event.type === 'session' || event.type === 'latest-rows') return this.#sessions.has(event.sessionId)
    if (event.type === 'terminal-output') return this.#terminals.has(event.view)
    return event.type !== 'files-changed' || this.#files.has(event.root)
  }

  /** Counts all output as drawn. A terminal pauses its program while a view is behind. */
  acknowledgeTerminals(): void {
    for (const { root, id, view } of this.#terminals.values())
      if (this.projects.isTrusted(root))
        this.projects
          .get(root)
          .terminals.find(id)
          ?.send({ type: 'acknowledge', view, characters: Number.MAX_SAFE_INTEGER })
  }

  async clear(): Promise<void> {
    for (const view of this.#terminals.keys()) this.#hide(view)
    await Promise.all([
      ...[...this.#files.keys()].map((root) => this.#unwatch(root)),
      ...[...this.#sessions].map(([sessionId, root]) => this.#unsubscribe(root, sessionId)),
    ])
  }

  #isShown(sessionId: string): boolean {
    return this.all().some((client) => client.#sessions.has(sessionId))
  }

  async #unsubscribe(root: string, sessionId: string): Promise<void> {
    if (!this.#sessions.delete(sessionId)) return
    try {
      await this.projects.inSession({ root, sessionId }, (session) => {
        if (!this.#isShown(sessionId)) session.unwatch()
      })
    } catch (error) {
      // The session has been deleted or its project closed, which ended the subscription too.
      if (!(error instanceof CommandError)) throw error
    }
  }

  async #unwatch(root: string): Promise<void> {
    if (this.#files.delete(root)) await this.#updateWatcher(root)
  }

  /** A project has one watcher, for what all clients show. Closing the project has ended it. */
  async #updateWatcher(root: string): Promise<void> {
    if (!this.projects.isTrusted(root)) return
    const shown = this.all().flatMap((client) => client.#files.get(root) ?? [])
    const collect = (kind: 'files' | 'folders'): string[] =>
      shown
        .flatMap((one) => one[kind].map((name) => path.resolve(root, name)))
        .filter((file) => isInside(root, file))
    const screen = {
      files: collect('files'),
      folders: collect('folders'),
      repository: shown.some((one) => one.repository),
    }
    await this.projects.get(root).review.watch.show(shown.length > 0 ? screen : null)
  }

  #hide(view: string): void {
    const shown = this.#terminals.get(view)
    this.#terminals.delete(view)
    if (shown && this.projects.isTrusted(shown.root))
      this.projects.get(shown.root).terminals.find(shown.id)?.send({ type: 'hide', view })
  }
}
