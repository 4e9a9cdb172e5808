import { stat } from 'node:fs/promises'
import type { ProjectStatus } from '#contract/app-state'
import type { TrustItem } from '#contract/permissions'
import { CommandError } from '#contract/errors'
import type { WorktreeList } from '#contract/worktrees'
import { repositoryTop } from '../git/repository'
import { isInside } from '../system/fs/paths'
import { findOrigin } from '../git/worktree-link'
import { Worktrees } from '../worktrees/worktrees'
import { ASIDE, type KnownFolders } from './moves/known-folders'
import type { RunOptions } from '#contract/launch'
import { type Family, Project } from './project'
import { SessionRegistry } from './session-registry'
import type { FolderMove, RunningWork } from '#contract/program-commands'
import { runningWorkIn } from './running-work'
import type { Services } from './services'
import type { Session } from '../sessions/session'

/** The open projects and their worktrees, by root, each with its sessions. */
export class Projects {
  readonly #services: Services
  readonly #folders: KnownFolders
  readonly #open = new Map<string, SessionRegistry>()
  /** By project folder. */
  readonly #families = new Map<string, Family>()
  /** Worktrees that are being taken away, which a listing must not open again. */
  readonly #leaving = new Set<string>()

  constructor(services: Services, folders: KnownFolders) {
    this.#folders = folders
    this.#services = services
  }

  get roots(): string[] {
    return [...this.#open.keys()]
  }

  /** Brings a moved folder's data to its new path, and closes what was open at the old one. */
  async follow(root: string): Promise<FolderMove[]> {
    const moves = await this.#folders.follow(root, async (folders) => {
      const affected = this.roots.filter((open) =>
        folders.some((folder) => isInside(folder, open) || isInside(folder, this.originOf(open))),
      )
      await Promise.all(affected.map((open) => this.close(open)))
    })
    return moves.map(({ from, to }) => ({ from, to, isReplaced: ASIDE.test(to) }))
  }

  /** Runs nothing in the folder. Opening it again only adds the options, which hold in all its worktrees. */
  async open(root: string, options: RunOptions = {}): Promise<Project> {
    await this.follow(root)
    const family = this.#open.get(root)?.project.family ?? (await this.#familyOf(await findOrigin(root)))
    family.options = { ...family.options, ...options }
    const project = this.#add(root, family)
    await Promise.all(this.#membersOf(family).map((member) => member.applyOptions()))
    return project
  }

  /** A worktree whose folder has gone cannot say whose it was, so `origin` does. */
  async reopen(root: string, origin = root): Promise<void> {
    if (this.#open.has(root)) return
    const isGone = origin !== root && (await stat(root).catch(() => null)) === null
    if (isGone) await this.#add(root, await this.#familyOf(origin)).whenReady()
    else await this.open(root)
  }

  /** The project folder that an open folder is a worktree of, or else the folder itself. */
  originOf(root: string): string {
    return this.#open.get(root)?.project.family.origin ?? root
  }

  /** The open folders that share a project folder with this one. */
  relativesOf(root: string): string[] {
    const family = this.#open.get(root)?.project.family
    return family ? this.#membersOf(family).map((member) => member.root) : []
  }

  isTrusted(root: string): boolean {
    return this.#open.get(root)?.project.trusted === true
  }

  async status(root: string): Promise<ProjectStatus> {
    const missing = !(await stat(root).catch(() => null))?.isDirectory()
    const untrusted = await this.untrusted(root)
    return { root, origin: this.originOf(root), trusted: this.isTrusted(root), untrusted, missing }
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
    if (!registry.project.trusted && !this.#services.unattended) throw new CommandError('untrusted', root)
    return registry
  }

  inSession<Value>(
    { root, sessionId }: { root: string; sessionId: string },
    work: (session: Session) => Promise<Value> | Value,
  ): Promise<Value> {
    return this.sessionsOf(root).use(sessionId, work)
  }

  /** It runs git, so it needs trust under `-p` too. */
  worktreesOf(root: string): Worktrees {
    const { project } = this.#find(root)
    if (!project.trusted) throw new CommandError('untrusted', root)
    return project.family.worktrees
  }

  /** Opens each worktree that it lists, so that commands can name it. */
  async listWorktrees(root: string): Promise<WorktreeList> {
    const list = await this.worktreesOf(root).list()
    const { family } = this.#find(root).project
    const wanted = list.worktrees.filter((worktree) => !this.#leaving.has(worktree.root))
    for (const worktree of wanted) if (!this.#open.has(worktree.root)) await this.follow(worktree.root)
    await Promise.all(wanted.map((worktree) => this.#add(worktree.root, family).whenReady()))
    return list
  }

  /** Ends a worktree's sessions and processes, and keeps it closed while `work` takes it away. */
  async whileClosed(root: string, work: (worktrees: Worktrees) => Promise<void>): Promise<void> {
    const worktrees = this.worktreesOf(root)
    const { family } = this.#find(root).project
    this.#leaving.add(root)
    // The project folder keeps the list open meanwhile, also when the worktree's tab was the only one.
    await this.#add(family.origin, family).whenReady()
    try {
      await this.close(root)
      await work(worktrees)
    } catch (error) {
      await this.#add(root, family).whenReady()
      throw error
    } finally {
      this.#leaving.delete(root)
      this.#services.emit({ type: 'worktrees-changed', origin: family.origin })
    }
  }

  async close(root: string): Promise<void> {
    const registry = this.#open.get(root)
    if (!registry) return
    this.#open.delete(root)
    const { project } = registry
    const { family } = project
    const isLast = this.#membersOf(family).length === 0
    if (isLast) this.#families.delete(family.origin)
    try {
      await registry.close()
    } finally {
      this.#services.browsers?.closeAllIn(root)
      await Promise.all([project.close(), isLast ? family.worktrees.close() : undefined])
    }
  }

  /** Closes the folder and its relatives, except those `inUse`. A project folder in use keeps all its worktrees open. */
  async closeUnused(root: string, inUse: ReadonlySet<string>): Promise<void> {
    if (inUse.has(this.originOf(root))) return
    const unused = this.relativesOf(root).filter((relative) => !inUse.has(relative))
    await Promise.all(unused.map((relative) => this.close(relative)))
  }

  runningWork(): Promise<RunningWork> {
    return runningWorkIn([...this.#open.values()])
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled([...this.#open.keys()].map((root) => this.close(root)))
  }

  async #familyOf(origin: string): Promise<Family> {
    const checkout = (await repositoryTop(origin)) ?? origin
    const services = this.#services
    const onChange = (): void => services.emit({ type: 'worktrees-changed', origin })
    const family = this.#families.get(origin) ?? {
      origin,
      checkout,
      options: {},
      worktrees: new Worktrees({ ...services, origin, records: services.worktreeRecords, onChange }),
    }
    this.#families.set(origin, family)
    return family
  }

  #add(root: string, family: Family): Project {
    const registry =
      this.#open.get(root) ?? new SessionRegistry(new Project(root, family, this.#services), this.#services)
    this.#open.set(root, registry)
    return registry.project
  }

  #membersOf(family: Family): Project[] {
    return [...this.#open.values()].flatMap(({ project }) => (project.family === family ? project : []))
  }

  #find(root: string): SessionRegistry {
    const registry = this.#open.get(root)
    if (!registry) throw new CommandError('bad-request', `${root} is not open`)
    return registry
  }
}
