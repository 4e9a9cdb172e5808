import type { TrustItem } from '#contract/permissions'
import { Refusal } from '#contract/problems'
import { Project, type RunOptions } from './project'
import { SessionRegistry } from './registry'
import type { Services } from './services'
import type { Session } from './session'

/** The open projects, by root, each with its sessions. */
export class Projects {
  readonly #services: Services
  readonly #open = new Map<string, SessionRegistry>()

  constructor(services: Services) {
    this.#services = services
  }

  /** Runs nothing in the folder. Opening it again only adds the options. */
  async open(root: string, options: RunOptions = {}): Promise<Project> {
    const registry =
      this.#open.get(root) ?? new SessionRegistry(new Project(root, this.#services), this.#services)
    this.#open.set(root, registry)

    await registry.project.addOptions(options)
    return registry.project
  }

  isTrusted(root: string): boolean {
    return this.#open.get(root)?.project.trusted === true
  }

  /** What trusting the folder would turn on. */
  async untrusted(root: string): Promise<TrustItem[]> {
    return (await this.#open.get(root)?.project.readSettings())?.untrusted ?? []
  }

  /** `items` are the ids of those that the user was shown. */
  trust(root: string, items: readonly string[]): Promise<void> {
    return this.#find(root).project.changeSettings((files) => files.trust(items))
  }

  /** With a user at hand, nothing happens in a folder before they have trusted it. */
  sessionsOf(root: string): SessionRegistry {
    const registry = this.#find(root)
    if (!registry.project.trusted && !this.#services.unattended) throw new Refusal('untrusted', root)
    return registry
  }

  inSession<Value>(
    { root, sessionId }: { root: string; sessionId: string },
    work: (session: Session) => Promise<Value> | Value,
  ): Promise<Value> {
    return this.sessionsOf(root).use(sessionId, work)
  }

  async close(root: string): Promise<void> {
    const registry = this.#open.get(root)
    this.#open.delete(root)
    try {
      await registry?.close()
    } finally {
      await registry?.project.close()
    }
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled([...this.#open.keys()].map((root) => this.close(root)))
  }

  #find(root: string): SessionRegistry {
    const registry = this.#open.get(root)
    if (!registry) throw new Refusal('bad-request', `${root} is not open`)
    return registry
  }
}
