import { randomBytes } from 'node:crypto'
import { chmod, readlink, rename, symlink, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { errorMessage } from '#contract/errors'
import { filterHarmlessLines } from '../git/config-file'
import { findRepositories, listGitDirectories } from '../git/find-repositories'
import { isUnder, tryLstat, tryReaddir, tryReadText } from '../system/fs/probe'
import type { Environment } from '../system/shell/variables'
import { CONFIGS, POINTERS } from './git/access'
import { type KnownVersions, OpenedFiles } from './git/opened-files'
import { BranchWatch } from './git/protected-branches'
import { findAccess } from './plan/access-rules'
import type { SandboxPlan } from './plan/plan'

/** File times come from a coarser clock than `Date.now()`. */
const CLOCK_SLACK_MS = 10

/** Finds protected files that a command made where no mount could prevent that, and renames them to harmless names. */
export class Inspection {
  /** The watched paths that were missing, or else links to this target. */
  readonly #expected = new Map<string, string | null>()
  readonly #branches: BranchWatch[]
  readonly #opened: OpenedFiles
  #since = 0
  #findings: string[] = []
  #latest: Promise<void> = Promise.resolve()

  constructor(
    private readonly plan: SandboxPlan,
    known: KnownVersions,
    environment: Environment,
  ) {
    this.#branches = plan.git.protectedBranches.map((branches) => new BranchWatch(branches, environment))
    this.#opened = new OpenedFiles(plan, known, environment)
  }

  /** Accepts the current files as the user's own. */
  accept(): Promise<void> {
    return this.#inOrder(async () => {
      this.#since = Date.now() - (this.#since ? 0 : CLOCK_SLACK_MS)
      this.#expected.clear()
      const note = async (target: string): Promise<void> => {
        const entry = await tryLstat(target)
        if (!entry || entry.isSymbolicLink()) this.#expected.set(target, entry && (await readlink(target)))
      }
      await Promise.all([
        ...[...this.plan.watched, ...this.plan.reported].map(note),
        ...[...this.#branches, this.#opened].map((watch) => watch.accept()),
      ])
    })
  }

  run(): Promise<void> {
    return this.#inOrder(async () => {
      await this.#each([...this.#expected], ([target, link]) => this.#checkWatched(target, link))
      await this.#checkNewRepositories()
      // These checks run git, so they come after every planted pointer file has been renamed.
      await this.#each([...this.#branches, this.#opened], async (watch) => {
        this.#findings.push(...(await watch.check((file) => this.#block(file))))
      })
    })
  }

  /** Each finding is given once. */
  takeFindings(): string[] {
    return this.#findings.splice(0)
  }

  #inOrder(work: () => Promise<void>): Promise<void> {
    this.#latest = this.#latest.then(() => this.#each([work], (one) => one()))
    return this.#latest
  }

  /** One failure must not keep the rest from being checked. */
  async #each<Item>(items: readonly Item[], check: (item: Item) => Promise<void>): Promise<void> {
    for (const result of await Promise.allSettled(items.map(check))) {
      if (result.status === 'fulfilled') continue
      this.#findings.push(`a check failed, so tell the user (${errorMessage(result.reason)})`)
    }
  }

  async #checkWatched(target: string, link: string | null): Promise<void> {
    const entry = await tryLstat(target)
    if (link === null ? !entry : (await readlink(target).catch(() => null)) === link) return
    if (this.plan.reported.includes(target)) {
      this.#expected.delete(target)
      return void this.#findings.push(
        `${target} appeared meanwhile and was left, so tell the user if the command made it`,
      )
    }
    if (entry) await this.#block(target)
    if (link === null) return
    await symlink(link, target)
    this.#findings.push(`the link ${target} was restored`)
  }

  async #checkNewRepositories(): Promise<void> {
    const { workspace, git, fileAccess } = this.plan
    const { checkouts, bare } = await findRepositories(workspace)
    const inPlace = checkouts.flatMap(({ top, own }) => (own === path.join(top, '.git') ? own : []))
    const tops = new Set([...inPlace, ...bare, ...git.directories])
    const directories = new Set((await Promise.all([...tops].map(listGitDirectories))).flat())

    await this.#each(checkouts, async ({ top, own }) => {
      const dotGit = path.join(top, '.git')
      if (git.checkouts.includes(top) || (own && directories.has(own))) return
      if (await this.#isNew(dotGit)) await this.#block(dotGit)
    })
    const unguarded = [...directories].filter(
      (one) => !git.directories.includes(one) && findAccess(fileAccess.rules, one) === 'write',
    )
    await this.#each(unguarded, (directory) => this.#checkGitDirectory(directory))
  }

  async #checkGitDirectory(directory: string): Promise<void> {
    const isWorktree = path.basename(path.dirname(directory)) === 'worktrees'
    for (const name of POINTERS) {
      const file = path.join(directory, name)
      const isUsual = isWorktree && (name === 'gitdir' || (await tryReadText(file)) === '../..\n')
      if (!isUsual && (await this.#isNew(file))) await this.#block(file)
    }
    for (const name of CONFIGS) {
      const file = path.join(directory, name)
      if (!(await this.#isNew(file))) continue
      const text = await tryReadText(file)
      const kept = filterHarmlessLines(text, (spelled) =>
        isUnder(this.plan.workspace, path.resolve(directory, spelled)),
      )
      if (kept === text && text && (await tryLstat(file))?.isFile()) continue
      await this.#block(file)
      await writeFile(file, kept, { flag: 'wx' })
    }
    const hooks = path.join(directory, 'hooks')
    if ((await tryLstat(hooks))?.isSymbolicLink()) {
      if (await this.#isNew(hooks)) await this.#block(hooks)
      return
    }
    const isNewFolder = await this.#isNew(hooks)
    if (isNewFolder) await chmod(hooks, 0o755)
    // Git runs no hook with a dot in its name.
    for (const { name } of (await tryReaddir(hooks)).filter((entry) => !entry.name.includes('.'))) {
      const hook = path.join(hooks, name)
      if (isNewFolder || (await this.#isNew(hook))) await this.#block(hook)
    }
  }

  async #isNew(target: string): Promise<boolean> {
    return ((await tryLstat(target))?.ctimeMs ?? 0) >= this.#since
  }

  async #block(target: string): Promise<void> {
    const taken = await tryLstat(`${target}.blocked`)
    const kept = `${target}${taken ? `.${randomBytes(4).toString('hex')}` : ''}.blocked`
    await rename(target, kept).catch(async (error: unknown) => {
      // Another job's inspection may have come first, or the command may have locked the folder.
      if (!(await tryLstat(target))) return
      await chmod(path.dirname(target), 0o700).catch(() => Promise.reject(error))
      await rename(target, kept)
    })
    this.#findings.push(`${target} was renamed to ${path.relative(path.dirname(target), kept)}`)
  }
}
