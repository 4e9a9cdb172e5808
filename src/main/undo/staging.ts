import path from 'node:path'
import type { Entry } from '#contract/entries'
import type { StagedChange } from '#contract/staging'
import { type Git, unlessGitFails } from '../git/git'
import { listStaged, readEntries, writeEntries } from '../git/index-entries'
import { listStashedFiles, listStashesSince } from '../git/log'
import { repositoryTop } from '../git/repository'
import { changeId, listRestores, revertedIds } from '../history/journal'
import { foldersAbove } from '../journal/attribution'
import type { Environment } from '../system/shell/variables'
import { grouped } from './steps'

/** Stands among a restore's skipped paths where the index could not be written. */
export const INDEX = 'index'

interface StagingOptions {
  root: string
  environment: () => Promise<Environment>
  /** Git is run only in a trusted folder. */
  isTrusted(): boolean
}

/** A change to the index by a command or by a restore. */
export interface RecordedStaging extends StagedChange {
  id: string
  entry: string
  isRestore: boolean
  /** Absolute. */
  path: string
}

/** How to take back the staging of one path. */
export interface Unstaging {
  path: string
  change: StagedChange
  reverts: string[]
}

function listRecorded(entry: Entry): StagedChange[] {
  if (entry.type === 'restore') return entry.units.flatMap((unit) => unit.staged ?? [])
  return (entry.type === 'changes' && entry.staged) || []
}

/** Records what commands stage in the project's repository, and takes that back. */
export class Staging {
  constructor(private readonly options: StagingOptions) {}

  /** Reads the index, and gives a function that finds how it has changed since at the paths that `isOwn` accepts. */
  async follow(isOwn: (file: string) => boolean): Promise<() => Promise<StagedChange[]>> {
    const git = await this.#open()
    const earlier = git && (await unlessGitFails(listStaged(git)))
    if (!git || !earlier) return async () => []
    const findChanges = async (): Promise<StagedChange[]> => {
      const later = await listStaged(git)
      const names = [...new Set([...earlier.keys(), ...later.keys()])].filter((name) =>
        isOwn(path.join(git.folder, name)),
      )
      return [...(await readEntries(git, names, later))].flatMap(([name, { committed, staged: after }]) => {
        const was = earlier.get(name)
        // What had been staged and is now committed is no longer the index's to restore.
        const before = was?.committed === committed ? was.staged : committed
        const hasConflict = after === undefined || before === undefined || (was && was.staged === undefined)
        return hasConflict || before === after ? [] : { name, before, after, committed }
      })
    }
    return async () => (await unlessGitFails(findChanges())) ?? []
  }

  /** The absolute paths in the named stash, or else in those made since a time. `null` where git cannot tell. */
  async listStashed(since: number, name?: string): Promise<Set<string> | null> {
    const git = await this.#open()
    const stashes = git && (name ? [name] : await unlessGitFails(listStashesSince(git, since)))
    const lists =
      stashes && (await unlessGitFails(Promise.all(stashes.map((one) => listStashedFiles(git, one)))))
    if (!lists) return null
    const files = lists.flat().map((file) => path.join(git.folder, file))
    return new Set([...files, ...foldersAbove(files)])
  }

  /** The recorded changes that have been neither undone, committed nor staged over, oldest first. */
  async findInForce(entries: readonly Entry[]): Promise<RecordedStaging[]> {
    const logged = entries.flatMap((entry) =>
      listRecorded(entry).map((change, at) => ({
        ...change,
        entry: entry.id,
        isRestore: entry.type === 'restore',
        id: changeId(`${entry.id}:index`, at),
      })),
    )
    const top = logged.length > 0 && (await repositoryTop(this.options.root))
    if (!top) return []
    const restores = listRestores(entries)
    const failed = new Set(
      restores.filter(({ end }) => end.skipped.includes(INDEX)).map(({ intent }) => intent.id),
    )
    // Without trust another try would fail too, and keep undo from the earlier turns.
    const canRetry = this.options.isTrusted()
    const reverted = revertedIds(restores.filter(({ intent }) => !canRetry || !failed.has(intent.id)))
    const open = logged.filter(({ id, entry }) => !reverted.has(id) && !failed.has(entry))
    const now = await this.#read(open)
    const uncommitted = open.filter(({ name, committed }) => now.get(name)?.committed === committed)
    const current = new Set(
      uncommitted.flatMap(({ name, after }) => (now.get(name)?.staged === after ? name : [])),
    )
    return uncommitted
      .filter(({ name }) => current.has(name))
      .map((change) => ({ ...change, path: path.join(top, change.name) }))
  }

  /** Leaves out each path at which someone has staged something else since. */
  async plan(changes: readonly RecordedStaging[]): Promise<Unstaging[]> {
    const now = await this.#read(changes)
    return [...grouped(changes, ({ name }) => name)].flatMap(([name, history]) => {
      const [first, before] = [history[0], now.get(name)?.staged]
      if (!first || before === undefined) return []
      const after = history.reduceRight((entry, step) => (entry === step.after ? step.before : entry), before)
      const change = { name, before, after, committed: first.committed }
      return before === after ? [] : { path: first.path, change, reverts: history.map(({ id }) => id) }
    })
  }

  /** Skips each entry that is no longer as it was, so running the same list again is safe. Gives the paths that it wrote. */
  async write(changes: readonly StagedChange[]): Promise<string[]> {
    if (changes.length > 0 && !this.options.isTrusted())
      throw new Error(
        'Git’s index was not restored, since the folder is not trusted. Run this again with --trust.',
      )
    const git = changes.length > 0 && (await this.#open())
    if (!git) return []
    const now = await this.#read(changes)
    const due = changes.filter(({ name, before }) => now.get(name)?.staged === before)
    if (due.length > 0) await writeEntries(git, new Map(due.map(({ name, after }) => [name, after])))
    return due.map(({ name }) => path.join(git.folder, name))
  }

  /** Empty where git cannot read the repository, so that the files can still be restored. */
  async #read(changes: readonly StagedChange[]): ReturnType<typeof readEntries> {
    // Git may not be asked, so the index is taken to be as the log left it.
    if (!this.options.isTrusted())
      return new Map(changes.map(({ name, committed, after }) => [name, { committed, staged: after }]))
    const git = changes.length > 0 && (await this.#open())
    if (!git) return new Map()
    const names = [...new Set(changes.map(({ name }) => name))]
    return (
      (await unlessGitFails(listStaged(git).then((staged) => readEntries(git, names, staged)))) ?? new Map()
    )
  }

  /** Git at the top of the repository. */
  async #open(): Promise<Git | null> {
    const { root, environment } = this.options
    const top = this.options.isTrusted() && (await repositoryTop(root))
    return top ? { folder: top, environment } : null
  }
}
