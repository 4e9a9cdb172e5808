import type { Handlers } from '#contract/commands'

type SubscriptionCommands = Handlers<
  'session.subscribe' | 'session.unsubscribe' | 'files.watch' | 'files.unwatch'
>

/** The sessions and files that the page has on screen. A page that reloads or crashes cannot unsubscribe itself. */
export class Subscriptions {
  readonly commands: SubscriptionCommands
  readonly #roots = new Map<string, string>()
  readonly #watchedRoots = new Set<string>()

  constructor(engine: SubscriptionCommands) {
    this.commands = {
      'files.watch': (screen) => {
        this.#watchedRoots.add(screen.root)
        return engine['files.watch'](screen)
      },
      'files.unwatch': (at) => {
        this.#watchedRoots.delete(at.root)
        return engine['files.unwatch'](at)
      },
      'session.subscribe': (at) => {
        this.#roots.set(at.sessionId, at.root)
        return engine['session.subscribe'](at)
      },
      'session.unsubscribe': async (at) => {
        this.#roots.delete(at.sessionId)
        try {
          await engine['session.unsubscribe'](at)
        } catch {
          // The session has been deleted or its project closed, which ended the subscription too.
        }
      },
    }
  }

  has(sessionId: string): boolean {
    return this.#roots.has(sessionId)
  }

  dropAll(): void {
    for (const root of this.#watchedRoots) void this.commands['files.unwatch']({ root })
    for (const [sessionId, root] of this.#roots)
      void this.commands['session.unsubscribe']({ root, sessionId })
  }
}
