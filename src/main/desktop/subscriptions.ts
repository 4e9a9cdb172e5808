import type { CommandInput, Handlers } from '#contract/commands'

type SubscriptionCommands = Handlers<
  | 'session.subscribe'
  | 'session.unsubscribe'
  | 'files.watch'
  | 'files.unwatch'
  | 'terminal.show'
  | 'terminal.hide'
>

/** The sessions, files and terminals that the page has on screen. A page that reloads or crashes cannot unsubscribe itself. */
export class Subscriptions {
  readonly commands: SubscriptionCommands
  readonly #roots = new Map<string, string>()
  readonly #watchedRoots = new Set<string>()
  readonly #terminalViews = new Map<string, CommandInput<'terminal.hide'>>()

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
      'terminal.show': (at) => {
        this.#terminalViews.set(at.view, at)
        return engine['terminal.show'](at)
      },
      'terminal.hide': async (at) => {
        this.#terminalViews.delete(at.view)
        try {
          await engine['terminal.hide'](at)
        } catch {
          // The project has been closed, and its terminals with it.
        }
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
    for (const at of this.#terminalViews.values()) void this.commands['terminal.hide'](at)
    for (const root of this.#watchedRoots) void this.commands['files.unwatch']({ root })
    for (const [sessionId, root] of this.#roots)
      void this.commands['session.unsubscribe']({ root, sessionId })
  }
}
