import { type FileState, hashIn, isSameState } from '#contract/journal'
import { findRenames } from '#contract/renames'
import { mapConcurrently } from '../system/concurrency'
import type { BlobStore } from '../system/storage/blobs'
import { grouped } from '../undo/steps'
import type { TimedChange } from './authors'
import type { FileFacts } from './file-facts'
import { ABSENT, type Baseline, type Difference, type Version } from './versions'

/** More than a list holds. Past these, a file's last recorded state is used, and the disk is not read. */
const MAX_CHECKED_FILES = 3000
const FILES_PER_ROUND = 500

interface Span {
  /** Before the first change, and on disk. A folder counts as nothing. */
  before: FileState
  now: FileState
}

function withoutFolder(state: FileState): FileState {
  return state?.kind === 'folder' ? null : state
}

function toStatus({ before, now }: Span): Difference['status'] {
  if (!before) return 'added'
  if (!now) return 'deleted'
  return before.kind === now.kind && hashIn(before) === hashIn(now) ? 'mode' : 'modified'
}

/** Each file as it was before the first of some recorded changes. */
export class JournalBaseline implements Baseline {
  readonly #byFile: Map<string, TimedChange[]>

  constructor(
    changes: readonly TimedChange[],
    private readonly blobs: BlobStore,
    private readonly facts: FileFacts,
  ) {
    this.#byFile = grouped(changes, ({ path }) => path)
  }

  async differences(): Promise<Difference[]> {
    const files = [...this.#byFile]
      .filter(([, changes]) => changes.some((change) => !change.reverted))
      .sort(([one], [other]) => (one < other ? -1 : 1))
    const spans = new Map<string, Span>()
    for (let start = 0; start < files.length; start += FILES_PER_ROUND) {
      const isChecked = spans.size < MAX_CHECKED_FILES
      const round = await mapConcurrently(
        files.slice(start, start + FILES_PER_ROUND),
        async ([file, changes]) => ({
          file,
          before: withoutFolder(changes[0]?.before ?? null),
          now: isChecked ? await this.facts.readState(file) : withoutFolder(changes.at(-1)?.after ?? null),
        }),
      )
      for (const { file, ...span } of round) if (!isSameState(span.before, span.now)) spans.set(file, span)
    }

    const renames = findRenames(
      [...spans].map(([path, { before, now }]) => {
        const versions = this.#byFile.get(path)?.map(({ after }) => hashIn(after)) ?? []
        return { path, before, after: now, versions }
      }),
    )
    const sources = new Set(renames.values())
    return [...spans].flatMap(([file, span]) => {
      if (sources.has(file)) return []
      const from = renames.get(file)
      const before = spans.get(from ?? file)?.before ?? null
      return {
        file,
        from,
        status: from ? 'renamed' : toStatus(span),
        isLink: (span.now ?? before)?.kind === 'link',
        state: async () => span.now,
        counts: () => this.facts.countsSince(before, file, span.now),
        isEarlier: async (state) => hashIn(state) === hashIn(span.before),
      }
    })
  }

  async earlier(file: string): Promise<Version> {
    const before = this.#byFile.get(file)?.[0]?.before
    if (!before || before.kind === 'folder') return ABSENT
    const bytes = await this.blobs.get(before.hash)
    if (!bytes) return { kind: 'lost' }
    return before.kind === 'link' ? { kind: 'link', bytes } : { kind: 'file', bytes, mode: before.mode }
  }

  async startTimes(): Promise<(file: string) => number> {
    return (file) => this.#byFile.get(file)?.[0]?.at ?? 0
  }
}
