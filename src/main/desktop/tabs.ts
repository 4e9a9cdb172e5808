import type { ImagePart } from '#contract/messages'
import type { Engine } from '../engine/engine'
import type { Launch } from '#contract/launch'
import { launchImages, launchSession } from '../projects/launch'
import { ASIDE } from '../projects/moves/known-folders'
import { resolveFolder } from '../system/fs/resolve-folder'
import { afterMoves } from '../system/fs/moves'
import { isInside } from '../system/fs/paths'
import type { AppModel } from './app-model'

const MAX_RECENT = 12

/** Opens, switches and closes project tabs, keeping the engine's projects in step. */
export class Tabs {
  readonly #engine: Engine
  readonly #model: AppModel
  /** Launches that name a session, held back until their folder is trusted. */
  readonly #waiting = new Map<string, Launch>()
  /** By session id. They wait here, since the page may not have loaded yet. */
  readonly #images = new Map<string, ImagePart[]>()

  constructor(engine: Engine, model: AppModel) {
    this.#engine = engine
    this.#model = model
  }

  async restore(): Promise<void> {
    for (const { root } of this.#model.stored.tabs) await this.#follow(root).catch(() => this.remove(root))
    await this.#reopen()
  }

  /** Notices a tab whose folder has been replaced by another. */
  async check(): Promise<void> {
    for (const { root } of this.#model.stored.tabs) await this.#follow(root)
  }

  async open(folder: string, launch: Launch = { options: {} }): Promise<void> {
    const root = await resolveFolder(folder)
    await this.#follow(root)
    await this.#engine.projects.open(root, launch.options)
    const origin = this.#engine.projects.originOf(root)
    if (launch.resume || launch.model || launch.effort || launch.worktree || launch.images)
      this.#waiting.set(root, launch)
    await this.#thenShow(root, async (sessionId) => {
      await this.#model.update(({ tabs, recent }) => {
        const tab = {
          root,
          sessionId: sessionId ?? tabs.find((open) => open.root === root)?.sessionId ?? null,
          ...(origin !== root && { origin }),
        }
        const isOpen = tabs.some((open) => open.root === root)
        return {
          tabs: isOpen
            ? tabs.map((open) => (open.root === root ? tab : open))
            : tabs.toSpliced(this.#placeFor(root, tabs), 0, tab),
          activeRoot: root,
          recent: [origin, ...recent.filter((other) => other !== origin)].slice(0, MAX_RECENT),
        }
      })
    })
  }

  async trust(root: string, items: readonly string[]): Promise<void> {
    await this.#engine.projects.trust(root, items)
    await this.#thenShow(root, (sessionId) =>
      sessionId ? this.showSession(root, sessionId) : this.#model.publish(),
    )
  }

  takeImages(sessionId: string): ImagePart[] {
    const images = this.#images.get(sessionId) ?? []
    this.#images.delete(sessionId)
    return images
  }

  activate(root: string | null): Promise<void> {
    return this.#model.update(({ tabs }) => ({
      activeRoot: tabs.find((tab) => tab.root === root)?.root ?? null,
    }))
  }

  showSession(root: string, sessionId: string | null): Promise<void> {
    return this.#model.update(({ tabs }) => ({
      tabs: tabs.map((tab) => (tab.root === root ? { ...tab, sessionId } : tab)),
    }))
  }

  /** Ends the sessions that no other tab shows. A project's tab shows those of all its worktrees. */
  async close(root: string): Promise<void> {
    const { projects } = this.#engine
    const origin = projects.originOf(root)
    await this.remove(root)
    const shown = this.#model.stored.tabs.map((tab) => tab.root)
    if (shown.includes(origin)) return
    const unshown = projects.relativesOf(root).filter((relative) => !shown.includes(relative))
    await Promise.all(unshown.map((relative) => projects.close(relative)))
  }

  /** Takes the tab away, if there is one. */
  async remove(root: string): Promise<void> {
    this.#waiting.delete(root)
    await this.#model.update(({ tabs, activeRoot }) => {
      const position = tabs.findIndex((tab) => tab.root === root)
      const others = tabs.filter((tab) => tab.root !== root)
      const neighbour = others[position] ?? others.at(-1)
      return { tabs: others, activeRoot: activeRoot === root ? (neighbour?.root ?? null) : activeRoot }
    })
  }

  /** Opens the folder of each tab, unless it is open. */
  async #reopen(): Promise<void> {
    const { projects } = this.#engine
    const closed = this.#model.stored.tabs.filter(({ root }) => !projects.roots.includes(root))
    await Promise.all(closed.map(({ root, origin }) => projects.reopen(root, origin)))
  }

  /** A folder that has moved takes its tabs along. One that took another's place shows none of its sessions. */
  async #follow(root: string): Promise<void> {
    const moves = await this.#engine.projects.follow(root)
    for (const move of moves) {
      const { tabs, activeRoot, recent } = this.#model.stored
      const isReplaced = ASIDE.test(move.to)
      const moved = (folder: string): string => (isReplaced ? folder : afterMoves([move], folder))
      const all = tabs.map((tab) => ({
        root: moved(tab.root),
        sessionId: isReplaced && isInside(move.from, tab.root) ? null : tab.sessionId,
        ...(tab.origin && { origin: moved(tab.origin) }),
      }))
      await this.#model.remember({
        tabs: all.filter((tab, at) => all.findIndex((other) => other.root === tab.root) === at),
        activeRoot: activeRoot && moved(activeRoot),
        recent: [...new Set(recent.map(moved))],
      })
    }
    if (moves.length > 0) await this.#reopen()
  }

  /** A worktree's tab goes beside its project's. */
  #placeFor(root: string, tabs: readonly { root: string }[]): number {
    const { projects } = this.#engine
    const last = tabs.findLastIndex((tab) => projects.originOf(tab.root) === projects.originOf(root))
    return last < 0 ? tabs.length : last + 1
  }

  /** The tab is shown even when the session that was asked for cannot be. */
  async #thenShow(root: string, show: (sessionId: string | null) => Promise<void>): Promise<void> {
    const { projects } = this.#engine
    const launch = projects.isTrusted(root) ? this.#waiting.get(root) : undefined
    let sessionId: string | null = null
    try {
      if (launch) {
        this.#waiting.delete(root)
        sessionId = (await launchSession(projects, root, launch)).sessionId
        if (launch.images) this.#images.set(sessionId, await launchImages(launch, this.#engine.blobs))
      }
    } finally {
      await show(sessionId)
    }
  }
}
