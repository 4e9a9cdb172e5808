import { CommandError } from '#contract/errors'
import type { RemoteStatus, SyncAction, SyncOutcome } from '#contract/remotes'
import { explainGitError, GitError } from '../git/git'
import { isMidOperation } from '../git/head'
import { withoutCredentials } from '../git/remotes'
import { repositoryTop } from '../git/repository'
import { type Checkout, openCheckout, startAsStep } from '../merging/merge-context'
import type { GhContext } from '../merging/pull-request-checks'
import { hasRecord } from '../merging/record'
import { readRemoteStatus, sync } from '../merging/sync'
import { isSessionWorking } from './merging'
import type { Projects } from './projects'
import type { Services } from './services'

interface Running {
  action: SyncAction
  stopping: AbortController
  outcome: Promise<SyncOutcome>
}

/** Joins fetch, pull, push and renaming a branch to the open projects. Each checkout does one of them at a time. */
export class Remotes {
  readonly #running = new Map<string, Running>()
  readonly #closing = new AbortController()

  constructor(
    private readonly projects: Projects,
    private readonly services: Services,
  ) {
    projects.closings.add(() => {
      for (const [root, { stopping }] of this.#running) if (!projects.roots.includes(root)) stopping.abort()
    })
  }

  async readStatus(root: string): Promise<RemoteStatus | null> {
    this.projects.getTrusted(root)
    if (!(await repositoryTop(root))) return null
    const status = await readRemoteStatus((await this.#open(root)).git).catch((error: unknown) => {
      throw explainGitError(error)
    })
    return { ...status, running: this.#running.get(root)?.action ?? null }
  }

  async sync(root: string, action: SyncAction): Promise<SyncOutcome> {
    if (this.#running.has(root)) throw new CommandError('git-busy', '')
    const stopping = new AbortController()
    const outcome = this.#sync(root, action, stopping.signal)
    this.#running.set(root, { action, stopping, outcome })
    try {
      return await outcome
    } finally {
      this.#running.delete(root)
      if (this.projects.roots.includes(root))
        this.services.emit({ type: 'worktrees-changed', origin: this.projects.getOrigin(root) })
    }
  }

  async stop(root: string): Promise<void> {
    const running = this.#running.get(root)
    running?.stopping.abort()
    await Promise.allSettled([running?.outcome])
  }

  openGh(root: string): GhContext {
    this.projects.getTrusted(root)
    return { root, services: this.services, signal: this.#closing.signal }
  }

  /** Runs work that renames the checkout's branch, unless something else depends on the name now. */
  async whileBranchIsFree(root: string, work: () => Promise<void>): Promise<void> {
    const project = this.projects.getTrusted(root)
    if (this.#running.has(root) || project.isMerging) throw new CommandError('git-busy', '')
    const rename = async (): Promise<void> => {
      if (await this.#isUnfinished(await this.#open(root))) throw new CommandError('git-busy', '')
      if (await isSessionWorking(this.projects.getSessions(root))) throw new CommandError('branch-in-use', '')
      await work().catch((error: unknown) => {
        throw explainGitError(error)
      })
    }
    await project.merging(rename())
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await Promise.all([...this.#running.keys()].map((root) => this.stop(root)))
  }

  #open(root: string): Promise<Checkout> {
    return openCheckout(root, this.services.environment)
  }

  async #isUnfinished({ top, gitDirectory }: Checkout): Promise<boolean> {
    return (await isMidOperation(gitDirectory)) || hasRecord({ top, services: this.services })
  }

  async #sync(root: string, action: SyncAction, signal: AbortSignal): Promise<SyncOutcome> {
    const { projects, services } = this
    const project = projects.getTrusted(root)
    if (!(await repositoryTop(root))) throw new CommandError('no-repository', root)
    const checkout = await this.#open(root)
    // The branch may hold a commit that an abort takes back.
    if (action === 'push' && (project.isMerging || (await this.#isUnfinished(checkout))))
      return { kind: 'operation' }
    const report = (_step: string, output: string): void =>
      services.emit({ type: 'remote-progress', root, output })
    const ifIdle = async (work: () => Promise<SyncOutcome>): Promise<SyncOutcome> => {
      if (await this.#isUnfinished(checkout)) return { kind: 'operation' }
      return (await isSessionWorking(projects.getSessions(root))) ? { kind: 'session-working' } : work()
    }
    try {
      return await sync(
        {
          ...checkout,
          signal,
          start: startAsStep({ root, services }, { signal, report }, 'push'),
          whileIdle: async (work) =>
            project.isMerging ? { kind: 'operation' } : project.merging(ifIdle(work)),
          writing: (files, work) => project.tracker.writing(files, work),
        },
        action,
      )
    } catch (error) {
      if (!(error instanceof GitError) || error.kind === 'not-installed') throw explainGitError(error)
      if (error.kind === 'stopped') return { kind: 'stopped' }
      return { kind: 'failed', output: services.secrets.conceal(withoutCredentials(error.message)) }
    }
  }
}
