import { Refusal } from '#contract/problems'
import type { TrustStore } from '../settings/trust'
import { Project, type RunOptions } from './project'
import { SessionRegistry } from './registry'
import type { Services } from './services'

/** The open projects, by root, each with its sessions. */
export class Projects {
  readonly #services: Services
  readonly #trust: TrustStore
  readonly #open = new Map<string, SessionRegistry>()

  constructor(services: Services, trust: TrustStore) {
    this.#services = services
    this.#trust = trust
  }

  /** Runs nothing in the folder. Opening it again only adds the options. */
  async open(root: string, options: RunOptions = {}): Promise<Project> {
    const isTrusted = options.trust === true || (await this.#trust.isTrusted(root))
    const registry =
      this.#open.get(root) ?? new SessionRegistry(new Project(root, this.#services), this.#services)
    this.#open.set(root, registry)

    const { project } = registry
    project.trusted ||= isTrusted
    project.options = { ...project.options, ...options }
    return project
  }

  isTrusted(root: string): boolean {
    return this.#open.get(root)?.project.trusted === true
  }

  async trust(root: string): Promise<void> {
    const { project } = this.#find(root)
    await this.#trust.trust(root)
    project.trusted = true
  }

  /** With a user at hand, nothing happens in a folder before they have trusted it. */
  sessionsOf(root: string): SessionRegistry {
    const registry = this.#find(root)
    if (!registry.project.trusted && !this.#services.unattended) throw new Refusal('untrusted', root)
    return registry
  }

  async close(root: string): Promise<void> {
    const registry = this.#open.get(root)
    this.#open.delete(root)
    try {
      await registry?.close()
    } finally {
      await registry?.project.tracker.close()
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
