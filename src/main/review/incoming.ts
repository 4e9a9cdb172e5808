import { LRUCache } from 'lru-cache'
import { type FileState, hashIn } from '#contract/journal'
import { mergeThreeWay } from '#contract/three-way-merge'
import { listChangedBetween } from '../git/diff'
import { type Git, unlessGitFails } from '../git/git'
import { type Arrival, findMergeBase, isAncestor, listArrivals } from '../git/log'
import { readAsCheckedOut } from '../git/objects'
import { BRANCH_PREFIX } from '../git/refs'
import { repositoryTop } from '../git/repository'
import { shownPath } from '../system/fs/paths'
import { type BlobStore, sha256 } from '../system/storage/blobs'
import { grouped } from '../undo/steps'
import type { Write } from './authors'
import { readDiskVersion } from './versions'

const MAX_MERGED_BYTES = 1_000_000
/** The reflog has whole seconds. */
const CLOCK_MS = 1000
/** A command's changes are logged when it ends, which may be this long after a merge that it ran. */
const COMMAND_MS = 10 * 60_000

/** What the other side did to one file. `null` where the file is absent. */
interface Delta {
  before: Buffer | null
  after: Buffer | null
  /** The hash of the file once the merge was over. */
  result: string | undefined
}

const hashBytes = (bytes: Buffer | null): string | undefined => (bytes ? sha256(bytes) : undefined)

/** Where the content's own changes conflict with the delta, they stay. `null` where nothing can be merged. */
async function applyDelta(
  content: Buffer,
  { before, after }: Delta,
): Promise<{ bytes: Buffer; hasConflicts: boolean } | null> {
  if (!before || !after || Math.max(content.length, before.length, after.length) > MAX_MERGED_BYTES)
    return null
  // Latin-1 has a character for each byte, so any encoding is kept.
  const split = (bytes: Buffer): string[] => bytes.toString('latin1').split('\n')
  const regions = await mergeThreeWay(split(before), split(content), split(after), { yields: true })
  const lines = regions.flatMap((region) => ('lines' in region ? region.lines : region.ours))
  return {
    bytes: Buffer.from(lines.join('\n'), 'latin1'),
    hasConflicts: regions.some((region) => 'ours' in region),
  }
}

/**
 * The lines that a pull, a merge or a rebase has brought into the checkout are neither the agent's nor the user's.
 * This adds them to the recorded versions of a file, as if they had been there before the session began.
 */
export class Incoming {
  readonly #files = new LRUCache<string, { base: string; files: Set<string> }>({ max: 50 })
  readonly #deltas = new LRUCache<string, Delta>({
    maxSize: 8 * MAX_MERGED_BYTES,
    sizeCalculation: ({ before, after }) => (before?.length ?? 0) + (after?.length ?? 0) + 1,
  })
  /** The hash of each merged version. No log names those blobs, so they are not counted on for long. */
  readonly #merged = new LRUCache<string, { hash: string; hasConflicts: boolean }>({ max: 5000, ttl: 60_000 })

  constructor(
    private readonly git: Git,
    private readonly blobs: BlobStore,
  ) {}

  /** `writes` are in order of time. The result has the same order. */
  async addTo<Change extends Write>(writes: readonly Change[]): Promise<readonly Change[]> {
    const { git } = this
    const [first] = writes
    if (!first || !(await repositoryTop(git.folder))) return writes
    let result = writes
    const since = first.at - (first.by === 'command' ? COMMAND_MS : CLOCK_MS)
    for (const arrival of (await unlessGitFails(listArrivals(git, since, BRANCH_PREFIX))) ?? []) {
      const { files, base } = await this.#listFiles(arrival)
      const replaced = new Map<Change, Change>()
      for (const [file, changes] of grouped(result, ({ path }) => path)) {
        if (!files.has(shownPath(git.folder, file))) continue
        for (const [old, merged] of await this.#addToFile(file, changes, arrival, base))
          replaced.set(old, merged)
      }
      result = result.map((change) => replaced.get(change) ?? change)
    }
    return result
  }

  /** The files that the other side has changed since the two sides parted at `base`. */
  async #listFiles({ from, theirs }: Arrival): Promise<{ base: string; files: Set<string> }> {
    const known = this.#files.get(from + theirs)
    if (known) return known
    const base = (await unlessGitFails(findMergeBase(this.git, from, theirs))) ?? from
    const found = { base, files: new Set(await unlessGitFails(listChangedBetween(this.git, base, theirs))) }
    this.#files.set(from + theirs, found)
    return found
  }

  async #readDelta(file: string, { theirs, to }: Arrival, base: string): Promise<Delta> {
    const key = base + theirs + to + file
    const known = this.#deltas.get(key)
    if (known) return known
    const read = (commit: string): Promise<Buffer | null> =>
      unlessGitFails(readAsCheckedOut(this.git, commit, shownPath(this.git.folder, file)))
    const [before, after] = await Promise.all([read(base), read(theirs)])
    const delta = { before, after, result: hashBytes(to === theirs ? after : await read(to)) }
    this.#deltas.set(key, delta)
    return delta
  }

  /** Each change with its replacement. Empty where the file is better left as it was recorded. */
  async #addToFile<Change extends Write>(
    file: string,
    changes: readonly Change[],
    arrival: Arrival,
    base: string,
  ): Promise<[Change, Change][]> {
    const [first, next] = [changes[0], changes.find(({ at }) => at >= arrival.at)]
    const mayBeMerge = ({ by, at }: Write): boolean =>
      by === 'command' && !arrival.isOwn && at >= arrival.since && at < arrival.at + COMMAND_MS
    const earlier = changes.filter(
      (change) => change.at < arrival.at + CLOCK_MS || (change === next && mayBeMerge(change)),
    )
    if (!first || earlier.length === 0) return []
    const delta = await this.#readDelta(file, arrival, base)
    const [left, arrived] = [hashBytes(delta.before), hashBytes(delta.after)]
    // The agent may have merged commits of its own.
    if (earlier.some((change) => hashIn(change.after) === arrived && !mayBeMerge(change))) return []
    // The agent's merge took the file as the other side has it, also a new, a deleted or a binary one.
    if (left !== arrived && hashIn(first.before) === left && hashIn(first.after) === arrived)
      return [[first, { ...first, before: first.after, hasIncoming: true }]]

    // The merge may have been undone since.
    const now = await readDiskVersion(file)
    const again = now.kind === 'file' && (await applyDelta(now.bytes, delta))
    if (!again || !again.bytes.equals(now.bytes)) return []
    if (again.hasConflicts && !(await isAncestor(this.git, arrival.theirs, 'HEAD'))) return []

    // Where the agent has resolved the conflicts, its work ends in that version.
    const resolved = earlier.find(({ after }) => hashIn(after) === delta.result)?.after
    const merge = async (state: FileState): Promise<FileState | undefined> => {
      if (state?.kind !== 'file') return state
      const key = `${left} ${arrived} ${state.hash}`
      let merged = this.#merged.get(key)
      if (!merged) {
        const content = await this.blobs.get(state.hash)
        const applied = content && (await applyDelta(content, delta))
        if (!applied) return undefined
        merged = { hash: await this.blobs.put(applied.bytes), hasConflicts: applied.hasConflicts }
        this.#merged.set(key, merged)
      }
      return merged.hasConflicts && resolved && state !== first.before
        ? resolved
        : { ...state, hash: merged.hash }
    }
    const pairs: [Change, Change][] = []
    for (const change of earlier) {
      const [before, after] = [await merge(change.before), await merge(change.after)]
      if (before === undefined || after === undefined) return []
      pairs.push([change, { ...change, before, after, hasIncoming: true }])
    }
    return pairs
  }
}
