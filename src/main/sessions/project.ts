import { realpath, stat } from 'node:fs/promises'
import { z } from 'zod'
import { modeSchema } from '#contract/permissions'
import { messageOf, Refusal } from '#contract/problems'
import type { Setup } from '#contract/worktrees'
import { LanguageServers } from '../extensions/language-servers/language-servers'
import { currentBranch } from '../git/head'
import { type Git, gitIn } from '../git/run'
import { ProjectReview } from '../review/project-review'
import type { ProjectSettings } from '../settings/project-settings'
import type { Settings } from '../settings/settings'
import { unlessMissing } from '../system/errors'
import { Listeners } from '../system/listeners'
import { waitFor } from '../system/waiting'
import { OwnServers } from '../workspace/browser/servers'
import { FileIndex } from '../workspace/file-index'
import { WorkspaceSearch } from '../workspace/search'
import { Terminals } from '../workspace/terminal/terminals'
import { ChangeTracker } from '../workspace/tracking/tracker'
import type { Worktrees } from '../worktrees/worktrees'
import type { Services } from './services'

/** What the command line sets for a project's sessions. None of it is stored. */
export const runOptionsSchema = z.object({
  trust: z.boolean().optional(),
  allowedTools: z.array(z.string()).optional(),
  disallowedTools: z.array(z.string()).optional(),
  addDirs: z.array(z.string()).optional(),
  permissionMode: modeSchema.optional(),
  settings: z.string().optional(),
  maxTurns: z.number().int().positive().optional(),
})
export type RunOptions = z.infer<typeof runOptionsSchema>

/** The real path of a folder, which is what identifies a project. */
export async function projectRoot(folder: string): Promise<string> {
  const root = await unlessMissing(realpath(folder)).catch((error: unknown) => {
    throw new Refusal('internal', messageOf(error))
  })
  if (!root) throw new Refusal('folder-missing', folder)
  if (!(await stat(root)).isDirectory()) throw new Refusal('not-a-folder', folder)
  return root
}

/** What a project folder and its worktrees share. */
export interface Family {
  /** The project folder, and the top of its checkout. */
  origin: string
  checkout: string
  worktrees: Worktrees
  options: RunOptions
}

/** An open folder or worktree, and what its sessions share. */
export class Project {
  readonly root: string
  readonly family: Family
  readonly search: WorkspaceSearch
  readonly files: FileIndex
  readonly tracker: ChangeTracker
  readonly review: ProjectReview
  readonly terminals: Terminals
  readonly languageServers: LanguageServers
  readonly servers = new OwnServers()
  /** Told when the settings change. */
  readonly changes = new Listeners()
  readonly #git: Git
  readonly #settingsFiles: ProjectSettings
  #settings: Settings | undefined
  readonly #merges = new Set<Promise<unknown>>()

  constructor(root: string, family: Family, services: Services) {
    const { environment } = services
    this.root = root
    this.family = family
    this.search = new WorkspaceSearch(root, environment)
    this.files = new FileIndex(this.search)
    this.tracker = new ChangeTracker({ ...services, root })
    this.review = new ProjectReview({ ...services, root, ownBase: () => this.#base() })
    this.terminals = new Terminals({ ...services, root })
    this.servers.add(this.terminals)
    this.languageServers = new LanguageServers({
      ...services,
      root,
      search: this.search,
      configured: async () => (this.trusted ? this.settings.languageServers : null),
    })
    this.#git = gitIn(root, environment)
    this.#settingsFiles = services.settingsOf(root, family.origin, () => void this.readSettings())
    this.#settingsFiles.setFlags(family.options)
    this.changes.add(() => services.emit({ type: 'settings-changed', root }))
  }

  get options(): RunOptions {
    return this.family.options
  }

  get isWorktree(): boolean {
    return this.root !== this.family.origin
  }

  /** A worktree's ports. */
  async variables(): Promise<Record<string, string>> {
    return this.isWorktree ? this.family.worktrees.variablesOf(this.root) : {}
  }

  /** As they were last read. A decision reads them afresh. */
  get settings(): Settings {
    if (!this.#settings) throw new Refusal('bad-request', `${this.root} is not open yet`)
    return this.#settings
  }

  get trusted(): boolean {
    return this.#settings?.isTrusted === true
  }

  get isMerging(): boolean {
    return this.#merges.size > 0
  }

  /** A merge that fails puts every file back, so no turn may begin during one. */
  async merging<Value>(work: Promise<Value>): Promise<Value> {
    this.#merges.add(work)
    try {
      return await work
    } finally {
      this.#merges.delete(work)
    }
  }

  /** Waits for what a turn must not overlap, and gives how the set-up went. */
  async whenFree(signal: AbortSignal): Promise<Setup | null> {
    if (!this.isWorktree) return null
    if (this.isMerging) await waitFor(Promise.allSettled(this.#merges), null, signal)
    return this.family.worktrees.whenSetUp(this.root, signal)
  }

  async whenReady(): Promise<void> {
    if (!this.#settings) await this.readSettings()
  }

  async applyOptions(): Promise<void> {
    await this.changeSettings(async (files) => files.setFlags(this.options))
  }

  async readSettings(): Promise<Settings> {
    const settings = await this.#settingsFiles.current()
    const hasChanged = this.#settings !== undefined && this.#settings !== settings
    this.#settings = settings
    if (hasChanged) this.changes.notify()
    return settings
  }

  async changeSettings<Value>(change: (files: ProjectSettings) => Promise<Value>): Promise<Value> {
    const value = await change(this.#settingsFiles)
    await this.readSettings()
    return value
  }

  async close(): Promise<void> {
    await Promise.all([
      this.#settingsFiles.close(),
      this.files.close(),
      this.tracker.close(),
      this.terminals.close(),
      this.languageServers.close(),
    ])
  }

  /** `null` until the folder is trusted: its configuration can make git run any program. */
  get git(): Git | null {
    return this.trusted ? this.#git : null
  }

  async #base(): Promise<string | null> {
    if (!this.isWorktree) return null
    const { worktrees } = await this.family.worktrees.list()
    return worktrees.find(({ root }) => root === this.root)?.base ?? null
  }

  branch(): Promise<string | null> {
    return currentBranch(this.root, this.git)
  }
}
