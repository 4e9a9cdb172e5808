import path from 'node:path'
import { CommandError } from '#contract/errors'
import type { ArchivePreview, Setup, StartChoices, Worktree, WorktreeList } from '#contract/worktrees'
import { BRANCH_PREFIX } from '../git/refs'
import { explainGitError, unattendedGit } from '../git/git'
import { repairWorktrees } from '../git/worktree-link'
import { lockIfShared } from '../git/worktree-sharing'
import { logged } from '../system/log'
import { readArchives, summarise } from './archives'
import { archiveWorktree, deleteArchive, findArchive, previewArchive, restoreWorktree } from './archiving'
import { renameByModel, renameByUser } from './branch-names'
import { discardCheckout, forgetWorktree, recreateWorktree } from './checkout'
import { type CreateOptions, createWorktree, type Creation, listStartChoices } from './creation'
import { SHOWN_PATHS, sumSizes, walk } from './files'
import { listFirstFiles, makeFirstCommit } from './first-commit'
import { listWorktrees, possibleBases, projectFolder } from './listing'
import { locateTop, Repository, type WorktreeServices } from './repository'
import { portVariables, Setups, type SetupsOptions } from './setups'
import { initSubmodules } from './submodules'

/** The worktrees of one project folder, which must be trusted: nearly all of this runs git. */
export class Worktrees {
  readonly #services: WorktreeServices
  readonly #setups: Setups
  readonly #closing = new AbortController()
  /** Each change under way, with the tops that it has half made or half removed. */
  readonly #changes = new Map<Promise<unknown>, Set<string>>()

  constructor(private readonly options: SetupsOptions) {
    const { origin, storage, records, environment } = options
    this.#services = { origin, storage, records, git: unattendedGit(origin, environment) }
    this.#setups = new Setups(options)
  }

  async list(): Promise<WorktreeList> {
    const { origin } = this.#services
    const archives = (await readArchives(this.#services)).map(summarise)
    const repository = await Repository.open(this.#services).catch(explainGitError)
    if (!(repository instanceof Repository)) {
      if (!(repository instanceof CommandError)) throw repository
      const unavailable = repository.code === 'no-git' ? 'no-git' : 'no-repository'
      return { origin, unavailable, worktrees: [projectFolder(origin)], archives }
    }
    // A move to another disk is a copy, which is not recognised when the folder is opened.
    if (this.#changes.size === 0) {
      await repairWorktrees(repository.common).catch(logged('repair the links of worktrees'))
      await lockIfShared(repository.common).catch(logged('lock the worktrees of a repository'))
    }
    // A change that ends meanwhile is announced, and the list is then asked for again.
    const earlier = [...this.#changes.values()]
    const isHidden = (top: string): boolean =>
      [...earlier, ...this.#changes.values()].some((tops) => tops.has(top))
    const { worktrees, hasCommit } = await listWorktrees(repository, this.#setups, isHidden)
    return { origin, ...(hasCommit ? {} : { unavailable: 'no-commit' }), worktrees, archives }
  }

  choices(source: string): Promise<StartChoices> {
    return this.#read(async (repository) => listStartChoices(repository, source, await this.options.shell()))
  }

  /** Starts the set-up and does not wait for it. */
  create(options: CreateOptions): Promise<Worktree> {
    return this.#add(async (repository, creation) => ({
      top: await createWorktree(repository, options, creation),
      setup: options.setup?.trim(),
    }))
  }

  /** Removes a worktree that `create` has just made, before any session has worked in it. */
  discard(root: string): Promise<void> {
    return this.#change(async (repository, { onBegin }) => {
      await this.#setups.forget(root)
      const { top, head, branch } = await repository.linkedAt(root)
      onBegin(top)
      const checkout = { top, commit: head ?? '', branch, isNewBranch: branch !== null }
      await repository.exclusively(() => discardCheckout(repository, checkout))
    })
  }

  /** The worktree of that name: as it is, out of its archive, on its old branch, or new. */
  ensure(source: string, name: string): Promise<Worktree> {
    return this.#services.records.exclusively(`${this.#services.origin}\0${name}`, async () => {
      const { worktrees, archives } = await this.list()
      const linked = worktrees.slice(1)
      // A worktree whose branch was renamed is also found by its folder's name.
      const tops = await Promise.all(linked.map(({ root }) => locateTop(this.#services.origin, root)))
      const named = linked.filter((one, index) => [one.name, path.basename(tops[index] ?? '')].includes(name))
      const found =
        named.find((one) => one.kind === 'made') ??
        named[0] ??
        linked.find((one) => one.branch === BRANCH_PREFIX + name)
      const archive = archives.find((one) => one.name === name)
      if (found && !found.isMissing) return found
      if (found && found.root !== archive?.root) throw new CommandError('worktree-missing', found.root)
      if (archive) return this.restore(archive.id)
      return this.#add(async (repository, creation) => ({
        top: await createWorktree(repository, { source, name }, creation, true),
      }))
    })
  }

  /** The variables for the worktree's commands. This runs no git. */
  async readVariables(root: string): Promise<Record<string, string>> {
    const { origin, records } = this.#services
    return root === origin ? {} : portVariables(await records.get(await locateTop(origin, root)))
  }

  async recordedBase(root: string): Promise<string | undefined> {
    const { origin, records } = this.#services
    return (await records.find(await locateTop(origin, root)))?.base ?? undefined
  }

  async takenInto(root: string): Promise<Record<string, string[]>> {
    const { origin, records } = this.#services
    return (await records.find(await locateTop(origin, root)))?.taken ?? {}
  }

  async leftOut(root: string): Promise<string[]> {
    const { origin, records } = this.#services
    return (await records.find(await locateTop(origin, root)))?.leftOut ?? []
  }

  async setLeftOut(root: string, leftOut: string[]): Promise<void> {
    const { origin, records } = this.#services
    await records.update(await locateTop(origin, root), { leftOut })
  }

  markMerged(root: string): Promise<void> {
    return this.#change(async ({ origin, records }) =>
      records.update(await locateTop(origin, root), { wasMerged: true }),
    )
  }

  renameBranch(root: string, name: string): Promise<void> {
    return this.#change((repository) => repository.exclusively(() => renameByUser(repository, root, name)))
  }

  /** Takes the small model's name for the branch, where that is still allowed. */
  suggestBranch(root: string, name: string): Promise<void> {
    return this.#change((repository) => repository.exclusively(() => renameByModel(repository, root, name)))
  }

  possibleBases(root: string): Promise<string[]> {
    return this.#read((repository) => possibleBases(repository, root))
  }

  setBase(root: string, base: string): Promise<void> {
    return this.#change(async (repository) => {
      if (!(await possibleBases(repository, root)).includes(base)) throw new CommandError('bad-ref', base)
      await repository.records.update(await repository.presentTop(root), { base })
    })
  }

  /** Waits for the set-up, and runs it again if closing interrupted it. An abort ends only the wait. */
  async whenSetUp(root: string, signal: AbortSignal): Promise<Setup | null> {
    const { origin } = this.#services
    return root === origin ? null : this.#setups.whenEnded(root, await locateTop(origin, root), signal)
  }

  get runningSetups(): number {
    return this.#setups.running
  }

  setupOutput(root: string): string {
    return this.#setups.output(root)
  }

  /** Remembers the command, and resolves once it has started. */
  runSetup(root: string, command: string): Promise<void> {
    return this.#change(async (repository) => {
      if (root === repository.origin) throw new CommandError('bad-request', `${root} is not a worktree`)
      const top = await repository.presentTop(root)
      await repository.records.remember(repository.origin, { setup: command })
      await this.#setups.start(root, top, command)
    })
  }

  stopSetup(root: string): Promise<void> {
    return this.#setups.stop(root)
  }

  initSubmodules(root: string): Promise<void> {
    return this.#change(async (repository, { signal }) =>
      initSubmodules(repository, await repository.presentTop(root), signal),
    )
  }

  /** The size in bytes of each worktree but the project folder. */
  async diskUse(): Promise<Record<string, number>> {
    const sizes: Record<string, number> = {}
    for (const { root } of (await this.list()).worktrees.slice(1)) {
      const top = await locateTop(this.#services.origin, root)
      sizes[root] = sumSizes(await walk(top, () => !this.#closing.signal.aborted))
    }
    return sizes
  }

  previewArchive(root: string): Promise<ArchivePreview> {
    return this.#read((repository) => previewArchive(repository, root))
  }

  /** The caller has ended the worktree's sessions and terminals. */
  archive(root: string): Promise<void> {
    return this.#change(async (repository, { onBegin }) => {
      await this.#setups.forget(root)
      await repository.exclusively(() => archiveWorktree(repository, root, onBegin))
    })
  }

  restore(id: string): Promise<Worktree> {
    return this.#add((repository, creation) =>
      repository.records.exclusively(id, async () => {
        const manifest = await findArchive(repository, id)
        await restoreWorktree(repository, manifest, creation)
        return { top: manifest.top, setup: manifest.record.setup?.command }
      }),
    )
  }

  deleteArchive(id: string): Promise<void> {
    return this.#change((repository) =>
      repository.records.exclusively(id, () =>
        repository.exclusively(async () => deleteArchive(repository, await findArchive(repository, id))),
      ),
    )
  }

  async recreate(root: string): Promise<void> {
    await this.#add(async (repository, { onBegin }) => {
      const top = await repository.exclusively(() => recreateWorktree(repository, root, onBegin))
      return { top, setup: (await repository.records.get(top)).setup?.command }
    })
  }

  forget(root: string): Promise<void> {
    return this.#change(async (repository, { onBegin }) => {
      await this.#setups.forget(root)
      onBegin(await locateTop(repository.origin, root))
      await repository.exclusively(() => forgetWorktree(repository, root))
    })
  }

  async previewFirstCommit(): Promise<{ files: string[]; count: number }> {
    const files = await listFirstFiles(this.#services)
    return { files: files.slice(0, SHOWN_PATHS), count: files.length }
  }

  async firstCommit(): Promise<void> {
    const { records, origin } = this.#services
    const committing = records.exclusively(origin, () => makeFirstCommit(this.#services))
    await this.#track(new Set(), committing)
  }

  async rememberedCheck(): Promise<string> {
    return (await this.#services.records.readCommands(this.#services.origin)).check ?? ''
  }

  rememberCheck(command: string): Promise<void> {
    return this.#services.records.remember(this.#services.origin, { check: command })
  }

  /** Lets the changes under way finish, and ends the set-ups. */
  async close(): Promise<void> {
    this.#closing.abort()
    await Promise.allSettled(this.#changes.keys())
    await this.#setups.close()
  }

  #read<Value>(work: (repository: Repository) => Promise<Value>): Promise<Value> {
    return Repository.open(this.#services).then(work)
  }

  #change<Value>(work: (repository: Repository, creation: Creation) => Promise<Value>): Promise<Value> {
    const tops = new Set<string>()
    const creation: Creation = { signal: this.#closing.signal, onBegin: (top) => void tops.add(top) }
    const change = this.#read((repository) => work(repository, creation))
    return this.#track(tops, change)
  }

  async #track<Value>(tops: Set<string>, change: Promise<Value>): Promise<Value> {
    this.#changes.set(change, tops)
    try {
      return await change
    } finally {
      this.#changes.delete(change)
      this.options.onChange()
    }
  }

  /** Creates or restores a worktree, and starts its own set-up or else the remembered one. */
  #add(
    make: (repository: Repository, creation: Creation) => Promise<{ top: string; setup?: string }>,
  ): Promise<Worktree> {
    return this.#change(async (repository, creation) => {
      const { top, setup } = await make(repository, creation)
      const root = repository.rootIn(top)
      const command = setup ?? (await repository.records.readCommands(repository.origin)).setup
      await this.#setups.forget(root)
      if (command) await this.#setups.start(root, top, command)
      const [, worktree] = (await listWorktrees(repository, this.#setups, (other) => other !== top)).worktrees
      if (!worktree) throw new CommandError('worktree-missing', root)
      return worktree
    })
  }
}
