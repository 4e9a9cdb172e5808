import { logged, startLog } from '../../system/log'
import { createEngine, type Engine } from '../engine'
import type { Hello } from '../link/wire'

/**
 * The engines in a host's process. Clients with a user share one. Each unattended client has its own, as each
 * `coppice -p` has, so that the flags of one run never reach another.
 */
export class Engines {
  readonly #all = new Set<Engine>()
  #shared: Engine | undefined

  constructor(private readonly environment: NodeJS.ProcessEnv) {}

  get hasUnattended(): boolean {
    return this.#all.size > (this.#shared ? 1 : 0)
  }

  open({ unattended, loginShell }: Hello): Engine {
    if (!unattended && this.#shared) return this.#shared
    const engine = createEngine({ environment: this.environment, unattended, loginShell, isRemote: true })
    this.#all.add(engine)
    if (!unattended) this.#shared = engine
    // The process has one log, which must hide the secrets of every engine.
    startLog(engine.services.storage.own('logs'), (text) =>
      [...new Set(this.#all).add(engine)].reduce(
        (rest, { services }) => services.secrets.conceal(rest),
        text,
      ),
    )
    return engine
  }

  /** Call this when the client that opened the engine has left. */
  async release(engine: Engine): Promise<void> {
    if (engine === this.#shared) return
    await engine.close().catch(logged('close an engine'))
    this.#all.delete(engine)
  }

  /** `waiting` means that there are turns, and that none of them can go on without a client. */
  async checkWork(): Promise<'none' | 'waiting' | 'running'> {
    if (!this.#shared) return 'none'
    const { projects } = this.#shared
    const { turns, ...others } = await projects.runningWork()
    if (Object.values(others).some((count) => count > 0)) return 'running'
    if (turns === 0) return 'none'
    const sessions = projects.roots.flatMap((root) =>
      projects.isTrusted(root) ? projects.getSessions(root).opened : [],
    )
    const waiting = sessions.filter(({ isWorking, isWaitingForClient }) => isWorking && isWaitingForClient)
    return waiting.length === turns ? 'waiting' : 'running'
  }

  async close(): Promise<void> {
    await Promise.all([...this.#all].map((engine) => engine.close().catch(logged('close an engine'))))
  }
}
