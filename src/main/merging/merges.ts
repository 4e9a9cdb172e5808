import type { MergeState } from '#contract/merging'
import { CommandError } from '#contract/errors'
import { idOf, partingOf } from '../git/comparisons'
import { Locks } from '../system/fs/locks'
import { branchOf } from './checkout'
import { isStillStopped, resolutionOf, withLatestStop } from './conflicts'
import { planOf } from './plan'
import { type MergeRecord, readRecord } from './record'
import type { Run, Site } from './merge-context'
import { dropWayBack } from './rollback'

/** Whether going back still makes sense: the user may have gone on with git, or it may have landed after all. */
async function isCurrent(site: Site, record: MergeRecord): Promise<boolean> {
  if (await isStillStopped(site, record)) return true
  if (record.conflicts || (await branchOf(site)) !== record.branch) return false
  const head = await idOf(site.git, 'HEAD')
  if (head === record.head) return true
  const isOwn = record.result
    ? head === record.result
    : (record.planned ?? []).includes((await idOf(site.git, 'HEAD^{tree}')) ?? '')
  return isOwn && (await partingOf(site.git, 'HEAD', `refs/heads/${site.base}`)) !== head
}

async function currentRecord(site: Site): Promise<MergeRecord | null> {
  const record = await readRecord(site)
  if (!record) return null
  if (await isCurrent(site, record)) return withLatestStop(site, record)
  await dropWayBack(site)
  return null
}

/** Lets one thing at a time happen to each worktree's merge. */
export class Merges {
  readonly #locks = new Locks()
  readonly #running = new Map<string, AbortController>()

  async stateOf(site: Site, check: string): Promise<MergeState> {
    if (this.#running.has(site.root)) return { kind: 'running' }
    return this.#locks.hold([site.root], async () => {
      const record = await currentRecord(site)
      if (!record) return { kind: 'preview', preview: { ...(await planOf(site)).preview, check } }
      if (!record.conflicts) return { kind: 'interrupted' }
      return { kind: 'conflicts', resolution: await resolutionOf(site, record) }
    })
  }

  /** For work that needs a worktree in which no merge is under way. */
  async begin<Value>(site: Site, report: Run['report'], work: (run: Run) => Promise<Value>): Promise<Value> {
    if (this.#running.has(site.root)) throw new CommandError('merge-under-way', site.name)
    const stopping = new AbortController()
    this.#running.set(site.root, stopping)
    try {
      return await this.#locks.hold([site.root], async () => {
        if (await currentRecord(site)) throw new CommandError('merge-under-way', site.name)
        return work({ signal: stopping.signal, report })
      })
    } finally {
      this.#running.delete(site.root)
    }
  }

  /** For work on the merge that waits in a worktree. */
  resume<Value>(site: Site, work: (record: MergeRecord) => Promise<Value>): Promise<Value> {
    return this.#locks.hold([site.root], async () => {
      const record = await currentRecord(site)
      if (!record) throw new CommandError('no-merge', site.name)
      return work(record)
    })
  }

  /** Resolves once the worktree is as it was. */
  stop(root: string): Promise<void> {
    this.#running.get(root)?.abort()
    return this.#locks.hold([root], () => Promise.resolve())
  }

  async close(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((root) => this.stop(root)))
  }
}
