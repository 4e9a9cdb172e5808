import type { Entry } from '#contract/entries'
import { CommandError } from '#contract/errors'
import type { AppEvent } from '#contract/events'
import type { CommitOutcome, Suggestion } from '#contract/review'
import { commitOnly } from '../git/commit'
import { gitEnvironment, GitError, type StartProgram } from '../git/git'
import { listCommits } from '../git/log'
import { Locks } from '../system/fs/locks'
import { shownPath } from '../system/fs/paths'
import type { Processes } from '../system/process/processes'
import { runProgram } from '../system/process/run-program'
import type { Secrets } from '../system/secrets/secrets'
import type { Environment } from '../system/shell/environment'
import type { BlobStore } from '../system/storage/blobs'
import type { StoragePaths } from '../system/storage/paths'
import { Changes, type ChangesOptions } from './changes'
import { type MessageRequest, suggestMessage } from './commit-message'
import { FileFacts } from './file-facts'
import { GitBaseline, type Repository } from './git-baseline'
import { Incoming } from './incoming'
import { OtherSessions, type SessionWork } from './other-sessions'
import { ScreenWatch } from './screen-watch'

const RECENT_SUBJECTS = 10
/** Hooks may run a whole test suite. */
const COMMIT_LIMIT_MS = 15 * 60_000
const MAX_OUTPUT_CHARACTERS = 20_000

interface ReviewOptions {
  root: string
  storage: StoragePaths
  blobs: BlobStore
  secrets: Secrets
  processes: Processes
  environment: () => Promise<Environment>
  emit: (event: AppEvent) => void
  ownBase?: Repository['ownBase']
}

/** What the panels of a project's sessions share. This runs git, so it is only for a trusted project. */
export class ProjectReview {
  readonly watch: ScreenWatch
  readonly #repository: Repository
  readonly #logs: OtherSessions
  readonly #incoming: Incoming
  readonly #committing = new Locks()
  #stopping = new AbortController()

  constructor(private readonly options: ReviewOptions) {
    const { root, environment, emit } = options
    const git = { folder: root, environment }
    this.#repository = { root, git, facts: new FileFacts(options.blobs), ownBase: options.ownBase }
    this.#incoming = new Incoming(git, options.blobs)
    this.#logs = new OtherSessions(options.storage.project(root))
    this.watch = new ScreenWatch(root, git, (isComplete) => emit({ type: 'files-changed', root, isComplete }))
  }

  openChanges(sessionId: string, entries: readonly Entry[], encodings: ChangesOptions['encodings']): Changes {
    const otherSessions = (): Promise<SessionWork[]> => this.#logs.readWorkExcept(sessionId)
    const shared = { ...this.#repository, blobs: this.options.blobs, incoming: this.#incoming }
    return new Changes({ ...shared, entries, otherSessions, encodings })
  }

  commit(chosen: readonly string[], message: string): Promise<CommitOutcome> {
    const { signal } = this.#stopping
    return this.#committing.hold([this.options.root], async () => {
      try {
        const paths = await this.#pathsToCommit(chosen)
        return await commitOnly(this.#repository.git, paths, message, this.#startCommit(signal))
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
    const commits = await listCommits(this.#repository.git, 'HEAD', RECENT_SUBJECTS)
    const recentSubjects = commits.map(({ subject }) => subject)
    const conceal = (text: string): string => this.options.secrets.conceal(text)
    return suggestMessage({ files, changes, recentSubjects, conceal, signal, ...asking })
  }

  /** Ends a running commit or request for a message. */
  stop(): void {
    this.#stopping.abort()
    this.#stopping = new AbortController()
  }

  /** Waits for a stopped commit, which still has to restore the index. */
  async close(): Promise<void> {
    this.stop()
    await this.#committing.hold([this.options.root], () => this.watch.show(null))
  }

  #startCommit(signal: AbortSignal): StartProgram {
    const { root, processes } = this.options
    const limits = { limitMs: COMMIT_LIMIT_MS, signal }
    return async ({ file, args, variables }) => {
      const environment = { ...gitEnvironment(await this.options.environment()), ...variables }
      const launch = { file, args, cwd: root, environment }
      const { ending, code, output } = await runProgram(processes, launch, limits)
      return { ending, code, output: output.slice(-MAX_OUTPUT_CHARACTERS).trim() }
    }
  }

  /** Git is given only paths that it has itself reported, and both those of a rename. */
  async #pathsToCommit(chosen: readonly string[]): Promise<string[]> {
    const { root } = this.options
    const baseline = await GitBaseline.open(this.#repository, 'uncommitted')
    const differences = typeof baseline === 'string' ? [] : await baseline.differences()
    const byPath = new Map(differences.map((difference) => [shownPath(root, difference.file), difference]))
    return chosen.flatMap((path) => {
      const difference = byPath.get(path)
      if (!difference) throw new CommandError('not-uncommitted', path)
      return difference.from ? [path, shownPath(root, difference.from)] : path
    })
  }
}
