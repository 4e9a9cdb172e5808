import { LRUCache } from 'lru-cache'
import { type FileState, hashIn } from '#contract/journal'
import { mergeThreeWay } from '#contract/three-way-merge'
import { listChangedBetween } from '../git/diff'
import { type Git, unlessGitFails } from '../git/git'
import { type Arrival, listArrivals } from '../git/log'
import { readAsCheckedOut } from '../git/objects'
import { repositoryTop } from '../git/repository'
import { shownPath } from '../system/fs/paths'
import { type BlobStore, sha256 } from '../system/storage/blobs'
import { grouped } from '../undo/steps'
import type { Write } from './authors'
import { readDiskVersion } from './versions'

const MAX_MERGED_BYTES = 1_000_000
/** The reflog has whole seconds. */
const CLOCK_MS = 1000

/** What one arrival did to one file. */
interface Delta {
  before: Buffer
  after: Buffer
}

/** `null` where the content's own changes conflict with the delta. */
async function applyDelta(content: Buffer, { before, after }: Delta): Promise<Buffer | null> {
  if (Math.max(content.length, before.length, after.length) > MAX_MERGED_BYTES) return null
  // Latin-1 has a character for each byte, so any encoding is kept.
  const split = (bytes: Buffer): string[] => bytes.toString('latin1').split('\n')
  const regions = await mergeThreeWay(split(before), split(content), split(after), { yields: true })
  if (!regions.every((region) => 'lines' in region)) return null
  return Buffer.from(regions.flatMap(({ lines }) => lines).join('\n'), 'latin1')
}

/**
 * The lines that a pull, a merge or a rebase has brought into the checkout are neither the agent's nor the user's.
 * This adds them to the recorded versions of a file, as if they had been there before the session began.
 */
export class Incoming {
  readonly #files = new LRUCache<string, Set<string>>({ max: 50 })
  readonly #deltas = new LRUCache<string, Delta>({
    maxSize: 8 * MAX_MERGED_BYTES,
    sizeCalculation: ({ before, after }) => before.length + after.length + 1,
  })
  /** The hash of each merged version. No log names those blobs, so they are not counted on for long. */
  readonly #merged = new LRUCache<string, string>({ max: 5000, ttl: 60_000 })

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
    for (const arrival of (await unlessGitFails(listArrivals(git, first.at - CLOCK_MS))) ?? []) {
      const files = await this.#listFiles(arrival)
      const replaced = new Map<Change, Change>()
      for (const [file, changes] of grouped(result, ({ path }) => path)) {
        if (!files.has(shownPath(git.folder, file))) continue
        for (const [old, merged] of await this.#addToFile(file, changes, arrival)) replaced.set(old, merged)
      }
      result = result.map((change) => replaced.get(change) ?? change)
    }
    return result
  }

  async #listFiles({ from, to }: Arrival): Promise<Set<string>> {
    const files =
      this.#files.get(from + to) ?? new Set(await unlessGitFails(listChangedBetween(this.git, from, to)))
    this.#files.set(from + to, files)
    return files
  }

  async #readDelta(file: string, { from, to }: Arrival): Promise<Delta | undefined> {
    const key = from + to + file
    const known = this.#deltas.get(key)
    if (known) return known
    const name = shownPath(this.git.folder, file)
    const [before, after] = await Promise.all(
      [from, to].map((commit) => unlessGitFails(readAsCheckedOut(this.git, commit, name))),
    )
    const delta = before && after ? { before, after } : undefined
    this.#deltas.set(key, delta)
    return delta
  }

  /** Each change with its replacement. Empty where the file is better left as it was recorded. */
  async #addToFile<Change extends Write>(
    file: string,
    changes: readonly Change[],
    arrival: Arrival,
  ): Promise<[Change, Change][]> {
    const earlier = changes.filter(({ at }) => at < arrival.at + CLOCK_MS)
    const delta = earlier.length > 0 ? await this.#readDelta(file, arrival) : undefined
    if (!delta) return []
    // The agent may have merged commits of its own.
    const arrived = sha256(delta.after)
    if (changes.some(({ after }) => hashIn(after) === arrived)) return []
    // The merge may have been undone since.
    const now = await readDiskVersion(file)
    if (now.kind !== 'file' || !(await applyDelta(now.bytes, delta))?.equals(now.bytes)) return []

    const merge = async (state: FileState): Promise<FileState | undefined> => {
      if (state?.kind !== 'file') return state
      const key = arrival.from + arrived + state.hash
      let hash = this.#merged.get(key)
      if (!hash) {
        const content = await this.blobs.get(state.hash)
        const merged = content && (await applyDelta(content, delta))
        if (!merged) return undefined
        this.#merged.set(key, (hash = await this.blobs.put(merged)))
      }
      return { ...state, hash }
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
