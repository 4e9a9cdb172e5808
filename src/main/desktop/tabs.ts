import type { Launch } from '#contract/launch'
import type { ImagePart } from '#contract/messages'
import type { FolderMove } from '#contract/program-commands'
import { afterMoves } from '../system/fs/moves'
import { isInside } from '../system/fs/paths'
import { logError } from '../system/log'
import type { AppModel } from './app-model'
import type { Engines, Host } from './engines'
import type { Tab } from './stored-state'

const MAX_RECENT = 12

/** A project is identified by its host and its folder. */
type ProjectRef = Pick<Tab, 'host' | 'root'>
/** `null` stands for the welcome screen. */
type Screen = { host?: Host; root: string | null }

const projectKey = ({ host, root }: Screen): string => JSON.stringify([host, root])
const isSame = (one: Screen, other: Screen): boolean => projectKey(one) === projectKey(other)

/** Opens, switches and closes project tabs, and keeps the engines' open projects in step. */
export class Tabs {
  /** By project: launches that name a session, held back until their folder is trusted. */
  readonly #waiting = new Map<string, Launch>()
  /** By session id. They wait here, since the page may not have loaded yet. */
  readonly #images = new Map<string, ImagePart[]>()

  constructor(
    private readonly engines: Engines,
    private readonly model: AppModel,
  ) {}

  get active(): Tab | undefined {
    const { activeHost, activeRoot } = this.model.stored
    return this.#find({ host: activeHost, root: activeRoot })
  }

  async restore(): Promise<void> {
    for (const tab of this.model.stored.tabs) {
      await this.#followMoves(tab).catch((error: unknown) => {
        logError('restore a tab', error)
        return this.#remove(tab)
      })
    }
    await this.#reopen()
  }

  /** Notices a tab whose folder has been replaced by another. */
  async check(): Promise<void> {
    for (const tab of this.model.stored.tabs) await this.#followMoves(tab)
  }

  /** `folder` need not be a real path. */
  async open({ host, root: folder }: ProjectRef, launch: Launch = { options: {} }): Promise<void> {
    const { root, origin, moves } = await this.engines
      .on(host)
      .invoke('project.open', { path: folder, options: launch.options })
    const project = { host, root }
    await this.#applyMoves(host, moves)
    if (launch.resume || launch.model || launch.effort || launch.worktree || launch.images)
      this.#waiting.set(projectKey(project), launch)
    await this.#launchAndShow(project, (sessionId) =>
      this.model.update(({ tabs, recent }) => {
        const earlier = this.#find(project)
        const tab = {
          ...project,
          sessionId: sessionId ?? earlier?.sessionId ?? null,
          ...(origin !== root && { origin }),
        }
        // A worktree's tab goes beside its project's.
        const relative = tabs.findLastIndex(
          (other) => other.host === host && (other.origin ?? other.root) === origin,
        )
        return {
          tabs: earlier
            ? tabs.map((other) => (other === earlier ? tab : other))
            : tabs.toSpliced(relative < 0 ? tabs.length : relative + 1, 0, tab),
          activeHost: host,
          activeRoot: root,
          recent: host
            ? recent
            : [origin, ...recent.filter((other) => other !== origin)].slice(0, MAX_RECENT),
        }
      }),
    )
  }

  async trust(project: ProjectRef, items: string[]): Promise<void> {
    await this.engines.on(project.host).invoke('project.trust', { root: project.root, items })
    await this.#launchAndShow(project, (sessionId) =>
      sessionId ? this.showSession(project, sessionId) : this.model.publish(),
    )
  }

  takeImages(sessionId: string): ImagePart[] {
    const images = this.#images.get(sessionId) ?? []
    this.#images.delete(sessionId)
    return images
  }

  /** A `root` that has no tab shows the welcome screen. */
  activate(project: Screen): Promise<void> {
    const tab = this.#find(project)
    return this.model.update(() => ({ activeHost: tab?.host, activeRoot: tab?.root ?? null }))
  }

  showSession(project: ProjectRef, sessionId: string | null): Promise<void> {
    return this.model.update(({ tabs }) => ({
      tabs: tabs.map((tab) => (isSame(tab, project) ? { ...tab, sessionId } : tab)),
    }))
  }

  /** Shows a session in its folder's tab, or else in the tab of the project that the folder is a worktree of. */
  async reveal(project: ProjectRef, sessionId: string): Promise<void> {
    const tab = this.#find(project) ?? (await this.#findOrigin(project))
    await this.showSession(tab, sessionId)
    await this.activate(tab)
  }

  /** The engine ends the sessions that no other tab shows. A project's tab shows those of all its worktrees. */
  async close(project: ProjectRef): Promise<void> {
    await this.#remove(project)
    await this.engines.on(project.host).invoke('project.close', { root: project.root })
  }

  /** After `work` has removed the worktree, its tab gives way to its project's, from where an archive can be restored. */
  async removeWorktree(worktree: ProjectRef, work: () => Promise<unknown>): Promise<void> {
    const origin = await this.#findOrigin(worktree)
    await work()
    if ((this.active && isSame(this.active, worktree)) || !this.#find(origin)) await this.open(origin)
    await this.close(worktree)
  }

  #find(project: Screen): Tab | undefined {
    return this.model.stored.tabs.find((tab) => isSame(tab, project))
  }

  async #findOrigin({ host, root }: ProjectRef): Promise<ProjectRef> {
    return { host, root: (await this.engines.on(host).invoke('project.status', { root })).origin }
  }

  #remove(project: ProjectRef): Promise<void> {
    this.#waiting.delete(projectKey(project))
    return this.model.update(({ tabs }) => {
      const others = tabs.filter((tab) => !isSame(tab, project))
      if (!this.active || !isSame(this.active, project)) return { tabs: others }
      const neighbour = others[tabs.indexOf(this.active)] ?? others.at(-1)
      return { tabs: others, activeHost: neighbour?.host, activeRoot: neighbour?.root ?? null }
    })
  }

  async #reopen(): Promise<void> {
    await Promise.all(
      this.model.stored.tabs.map(({ host, root, origin }) =>
        this.engines.on(host).invoke('project.reopen', { root, origin }),
      ),
    )
  }

  async #followMoves({ host, root }: ProjectRef): Promise<void> {
    await this.#applyMoves(host, await this.engines.on(host).invoke('project.followMoves', { root }))
  }

  /** A folder that has moved takes its tabs along. One that took another's place shows none of its sessions. */
  async #applyMoves(host: Host, moves: readonly FolderMove[]): Promise<void> {
    for (const move of moves) {
      const { tabs, activeHost, activeRoot, recent } = this.model.stored
      const moved = (folder: string): string => (move.isReplaced ? folder : afterMoves([move], folder))
      const moveTab = (tab: Tab): Tab => ({
        ...tab,
        root: moved(tab.root),
        sessionId: move.isReplaced && isInside(move.from, tab.root) ? null : tab.sessionId,
        origin: tab.origin && moved(tab.origin),
      })
      const all = tabs.map((tab) => (tab.host === host ? moveTab(tab) : tab))
      await this.model.remember({
        tabs: all.filter((tab, index) => all.findIndex((other) => isSame(other, tab)) === index),
        activeRoot: activeRoot && activeHost === host ? moved(activeRoot) : activeRoot,
        recent: host ? recent : [...new Set(recent.map(moved))],
      })
    }
    if (moves.length > 0) await this.#reopen()
  }

  /** The tab is shown even when the session that was asked for cannot be. */
  async #launchAndShow(
    project: ProjectRef,
    show: (sessionId: string | null) => Promise<void>,
  ): Promise<void> {
    const { host, root } = project
    const engine = this.engines.on(host)
    const launch = this.#waiting.get(projectKey(project))
    let sessionId: string | null = null
    try {
      if (!launch || !(await engine.invoke('project.status', { root })).trusted) return
      if (!this.#waiting.delete(projectKey(project))) return
      sessionId = (await engine.invoke('project.launch', { root, launch })).sessionId
      const images: ImagePart[] = []
      for (const path of launch.images ?? []) images.push(await engine.invoke('image.addFile', { path }))
      if (images.length > 0) this.#images.set(sessionId, images)
    } finally {
      await show(sessionId)
    }
  }
}
