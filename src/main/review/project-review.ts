import type { Entry } from '#contract/entries'
import type { AppEvent } from '#contract/events'
import type { CommitOutcome, Suggestion } from '#contract/panel-commands'
import { CommandError } from '#contract/errors'
import { commitOnly } from '../git/commit'
import { recentCommits } from '../git/log'
import { gitBytesIn, GitError, gitIn } from '../git/run'
import type { BlobStore } from '../system/storage/blobs'
import type { Environment } from '../system/shell/environment'
import { Locks } from '../system/fs/locks'
import { shownPath } from '../system/fs/paths'
import type { Processes } from '../system/process/processes'
import type { Secrets } from '../system/secrets/secrets'
import type { StoragePaths } from '../system/storage/paths'
import { Changes, type ChangesOptions } from './changes'
import { type MessageRequest, suggestMessage } from './commit-message'
import { FileFacts } from './file-facts'
import { GitBaseline, type Repository } from './git-baseline'
import { RecentLogs } from './recent-logs'
import { ScreenWatch } from './screen-watch'
import type { SessionWork } from './session-work'

const RECENT_SUBJECTS = 10

export interface ReviewOptions {
  root: string
  storage: StoragePaths
  blobs: BlobStore
  secrets: Secrets
  processes: Processes
  environment: () => Promise<Environment>
  emit: (event: AppEvent) => void
  ownBase?: Repository['ownBase']
}

/** What the panels of a project's sessions share. It runs git, so it is only for a trusted project. */
export class ProjectReview {
  readonly watch: ScreenWatch
  readonly #options: ReviewOptions
  readonly #repository: Repository
  readonly #logs: RecentLogs
  readonly #committing = new Locks()
  #stopping = new AbortController()

  constructor(options: ReviewOptions) {
    const { root, environment, emit } = options
    const git = gitIn(root, environment)
    this.#options = options
    this.#repository = {
      root,
      git,
      gitBytes: gitBytesIn(root, environment),
      facts: new FileFacts(options.blobs),
      ownBase: options.ownBase,
    }
    this.#logs = new RecentLogs(options.storage.project(root))
    this.watch = new ScreenWatch(root, git, (isComplete) => emit({ type: 'files-changed', root, isComplete }))
  }

  changesOf(sessionId: string, entries: readonly Entry[], encodings: ChangesOptions['encodings']): Changes {
    const otherSessions = (): Promise<SessionWork[]> => this.#logs.workExcept(sessionId)
    return new Changes({ ...this.#repository, blobs: this.#options.blobs, entries, otherSessions, encodings })
  }

  commit(chosen: readonly string[], message: string): Promise<CommitOutcome> {
    const { root, processes, environment } = this.#options
    const { git } = this.#repository
    const { signal } = this.#stopping
    return this.#committing.hold([root], async () => {
      try {
        const paths = await this.#pathsToCommit(chosen)
        return await commitOnly({
          folder: root,
          paths,
          message,
          git,
          processes,
          environment: await environment(),
          signal,
        })
      } catch (error) {
        if (error instanceof GitError) return { ok: false, reason: 'refused', output: error.message }
        throw error
      }
    })
  }

  async suggest(
    changes: Changes,
    paths: readonly string[],
    asking: Pick<MessageRequest, 'openModel' | 'isHidden'>,
  ): Promise<Suggestion> {
    const { signal } = this.#stopping
    const chosen = new Set(paths)
    const files = (await changes.list({ kind: 'uncommitted' })).files.filter(({ path }) => chosen.has(path))
    if (files.length === 0) throw new CommandError('not-uncommitted', paths[0] ?? '')
    const commits = await recentCommits(this.#repository.git, RECENT_SUBJECTS)
    const recentSubjects = commits.map((line) => line.replace(/^\S+ /, ''))
    const conceal = (text: string): string => this.#options.secrets.conceal(text)
    return suggestMessage({ files, changes, recentSubjects, conceal, signal, ...asking })
  }

  /** Ends a running commit or request for a message. */
  stop(): void {
    this.#stopping.abort()
    this.#stopping = new AbortController()
  }

  /** It waits for a stopped commit, which has the index to put right. */
  async close(): Promise<void> {
    this.stop()
    await this.#committing.hold([this.#options.root], () => this.watch.show(null))
  }

  /** Git is given only paths that it has itself reported, and both those of a rename. */
  async #pathsToCommit(chosen: readonly string[]): Promise<string[]> {
    const { root } = this.#options
    const baseline = await GitBaseline.of(this.#repository, 'uncommitted')
    const differences = typeof baseline === 'string' ? [] : await baseline.differences()
    const byPath = new Map(differences.map((difference) => [shownPath(root, difference.file), difference]))
    return chosen.flatMap((path) => {
      const difference = byPath.get(path)
      if (!difference) throw new CommandError('not-uncommitted', path)
      return difference.from ? [path, shownPath(root, difference.from)] : path
    })
  }
}
