import type { Entry } from '#contract/entries'
import { CommandError } from '#contract/errors'
import { hashIn } from '#contract/journal'
import type { ChangedFile, ChangeList, Comparison, Scope, Unavailable } from '#contract/review'
import { listPartlyStaged } from '../git/status'
import { latestTurn } from '../history/journal'
import { mapConcurrently } from '../system/concurrency'
import { shownPath } from '../system/fs/paths'
import type { BlobStore } from '../system/storage/blobs'
import type { Encodings } from '../workspace/text/text'
import { buildTimedJournal, findAuthor, findGapTimes, type TimedChange, type Write } from './authors'
import { reachablePath } from './browsing'
import { GitBaseline, type Repository } from './git-baseline'
import type { Incoming } from './incoming'
import { JournalBaseline } from './journal-baseline'
import { listRevisions, type Revision } from './line-history'
import { listOthersWrites, type SessionWork } from './other-sessions'
import { type Baseline, type Difference, readDiskVersion, toContent, type Version } from './versions'

const MAX_LISTED_FILES = 2000

export interface ChangesOptions extends Repository {
  blobs: BlobStore
  incoming: Incoming
  /** The session's whole log. */
  entries: readonly Entry[]
  otherSessions(): Promise<SessionWork[]>
  encodings: (file: string) => Encodings
}

interface ComparedFile {
  scope: Scope
  path: string
  from?: string
}

export interface Versions {
  file: string
  before: Version
  after: Version
  encodings: Encodings
}

interface Traces {
  /** Oldest first. */
  changes: Write[]
  isInGap: boolean
}

/** One session's view of what has changed: each scope's earlier version against the disk. */
export class Changes {
  readonly #journal: TimedChange[]
  #withIncoming: Promise<readonly TimedChange[]> | undefined

  constructor(private readonly options: ChangesOptions) {
    this.#journal = buildTimedJournal(options.entries)
  }

  async list(scope: Scope): Promise<ChangeList> {
    const baseline = await this.#openBaseline(scope)
    if (typeof baseline === 'string') return { files: [], omitted: 0, unavailable: baseline }

    const differences = (await baseline.differences()).sort((one, other) => (one.file < other.file ? -1 : 1))
    const listed = differences.slice(0, MAX_LISTED_FILES)
    const traces = await this.#traces(baseline, listed)
    const files = await mapConcurrently(listed, (difference) =>
      this.#describe(difference, traces.get(difference.file) ?? { changes: [], isInGap: false }),
    )
    const staged = scope.kind === 'uncommitted' ? await listPartlyStaged(this.options.git) : null
    for (const file of files) if (staged?.has(file.path)) file.isPartlyStaged = true
    const turn = this.#findTurn(scope)
    return {
      files,
      omitted: differences.length - listed.length,
      turn,
      ...(turn !== undefined && this.#isFollowed(turn) && { hasLaterTurn: true }),
      base: baseline instanceof GitBaseline ? baseline.branch : undefined,
    }
  }

  async versions({ scope, path, from = path }: ComparedFile): Promise<Versions> {
    const { root, entries } = this.options
    const file = reachablePath(root, entries, path)
    const baseline = await this.#openBaseline(scope)
    if (typeof baseline === 'string') throw new CommandError('bad-request', baseline)
    return {
      file,
      before: await baseline.earlier(reachablePath(root, entries, from)),
      after: await readDiskVersion(file),
      encodings: this.options.encodings(file),
    }
  }

  async compare(compared: ComparedFile): Promise<Comparison> {
    const { before, after, encodings } = await this.versions(compared)
    const comparison = { before: toContent(before, encodings), after: toContent(after, encodings) }
    if (before.kind !== 'file' || after.kind !== 'file') return comparison
    // Git keeps only whether the owner may run a file, and Windows does not show even that.
    const gitBits = process.platform === 'win32' ? 0 : 0o100
    const bits = compared.scope.kind === 'turn' || compared.scope.kind === 'session' ? ~0 : gitBits
    const differs = ((before.mode ^ after.mode) & bits) !== 0
    return differs ? { ...comparison, modes: { before: before.mode, after: after.mode } } : comparison
  }

  /** The texts that this session took a file through, from the scope's turn on if it has one. */
  async revisions({ scope, path, from = path }: ComparedFile): Promise<Revision[]> {
    const { root, entries, blobs, encodings } = this.options
    const files = [path, from].map((shown) => reachablePath(root, entries, shown))
    const changes = (await this.#readJournal()).filter((change) => files.includes(change.path))
    const turn = this.#findTurn(scope)
    const start = changes.findIndex((change) => turn === undefined || change.turn === turn)
    // Moving a file is not writing its lines.
    const written = changes
      .slice(Math.max(start, 0))
      .filter(({ before, after }) => from === path || (before && after))
    return listRevisions(written, blobs, encodings(reachablePath(root, entries, path)))
  }

  #readJournal(): Promise<readonly TimedChange[]> {
    return (this.#withIncoming ??= this.options.incoming.addTo(this.#journal))
  }

  /** Whether a later turn has changes in force. */
  #isFollowed(turn: string): boolean {
    const last = this.#journal.findLastIndex((change) => change.turn === turn)
    return last >= 0 && this.#journal.slice(last + 1).some(({ reverted }) => !reverted)
  }

  #findTurn(scope: Scope): string | undefined {
    return scope.kind === 'turn' ? (scope.turn ?? latestTurn(this.#journal)) : undefined
  }

  async #openBaseline(scope: Scope): Promise<Baseline | Unavailable> {
    if (scope.kind === 'uncommitted' || scope.kind === 'base')
      return GitBaseline.open(this.options, scope.kind)
    const turn = this.#findTurn(scope)
    const journal = await this.#readJournal()
    const changes = scope.kind === 'turn' ? journal.filter((change) => change.turn === turn) : journal
    return new JournalBaseline(changes, this.options.blobs, this.options.facts)
  }

  /** By file, what any session has done to the listed files since the baseline. */
  async #traces(baseline: Baseline, listed: readonly Difference[]): Promise<Map<string, Traces>> {
    const { entries, incoming } = this.options
    const byFile = new Map<string, Traces>(listed.map(({ file }) => [file, { changes: [], isInGap: false }]))
    if (byFile.size === 0) return byFile
    const others = listOthersWrites(await this.options.otherSessions(), entries, this.#journal)
    const select = <Change extends Write>(writes: readonly Change[]): Change[] =>
      writes.filter((change) => byFile.has(change.path)).sort((one, other) => one.at - other.at)
    const own = (await this.#readJournal()).filter(({ reverted }) => !reverted)
    const changes = select([...own, ...(await incoming.addTo(select(others)))])
    const gaps = findGapTimes(entries, [...byFile.keys()])
    const oldest = Math.min(changes[0]?.at ?? Infinity, ...gaps.values())
    if (oldest === Infinity) return byFile

    const findStart = await baseline.startTimes(oldest)
    const differences = new Map(listed.map((difference) => [difference.file, difference]))
    for (const change of changes) {
      const counted = byFile.get(change.path)?.changes ?? []
      // A commit that was merged in may be newer than a change that it does not hold.
      const isSince =
        counted.length > 0 ||
        change.at >= findStart(change.path) ||
        (change.hasIncoming && (await differences.get(change.path)?.isEarlier(change.before)))
      if (isSince) counted.push(change)
    }
    for (const [file, traces] of byFile) traces.isInGap = (gaps.get(file) ?? -1) >= findStart(file)
    return byFile
  }

  async #describe(difference: Difference, { changes, isInGap }: Traces): Promise<ChangedFile> {
    const { root, entries } = this.options
    const { file, from, status } = difference
    const now = await difference.state()
    const author = await findAuthor({ difference, now, changes, isInGap, entries })
    return {
      path: shownPath(root, file),
      status,
      from: from && shownPath(root, from),
      isLink: difference.isLink || now?.kind === 'link',
      ...(await difference.counts(now)),
      version: hashIn(now) ?? '',
      author,
      revertible:
        !['you', 'maybe-you'].includes(author.kind) && changes.some((change) => change.session === undefined),
    }
  }
}
