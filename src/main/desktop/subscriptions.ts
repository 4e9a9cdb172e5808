import type { Handlers } from '#contract/commands'

type SubscriptionCommands = Handlers<'session.subscribe' | 'session.unsubscribe'>

/** The sessions that the page has on screen. A page that reloads or crashes cannot unsubscribe itself. */
export class Subscriptions {
  readonly commands: SubscriptionCommands
  readonly #roots = new Map<string, string>()

  constructor(engine: SubscriptionCommands) {
    this.commands = {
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
    for (const [sessionId, root] of this.#roots)
      void this.commands['session.unsubscribe']({ root, sessionId })
  }
}
