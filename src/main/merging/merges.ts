import { setTimeout as delay } from 'node:timers/promises'
import { CommandError } from '#contract/errors'
import type { MergePreview, MergeState } from '#contract/merging'
import { findMergeBase } from '../git/log'
import { readHeadRef } from '../git/refs'
import { findId } from '../git/rev-parse'
import { Locks } from '../system/fs/locks'
import { logged } from '../system/log'
import { listProcesses, MARK_VARIABLE, readProcess } from '../system/process/process-table'
import type { Environment } from '../system/shell/variables'
import { sha256 } from '../system/storage/blobs'
import { catchUpWithRebase, isStillStopped, readResolution } from './conflicts'
import type { MergeContext, MergeRun } from './merge-context'
import { planMerge } from './plan'
import { type MergeRecord, readRecord } from './record'
import { dropRollback } from './rollback'

const WAIT_LIMIT_MS = 60_000
const POLL_MS = 100

/** A mark ends in the process group of the Coppice that set it. Git stays in that group, and a daemon such as gpg-agent leaves. */
function toMarkPrefix(top: string): string {
  return `merge-${sha256(top).slice(0, 16)}.`
}

/**
 * The same context, with git calls that another Coppice process can find. A git call outlives a Coppice that is
 * killed, and may still move a branch or write the index. On Windows, Node ends its children when it dies.
 */
export async function markGitCalls(context: MergeContext): Promise<MergeContext> {
  if (process.platform === 'win32') return context
  const { top, git, services } = context
  const mark = `${toMarkPrefix(top)}${(await readProcess(process.pid))?.group}`
  const environment = async (): Promise<Environment> => ({
    ...(await services.environment()),
    [MARK_VARIABLE]: mark,
  })
  return { ...context, git: { ...git, environment }, services: { ...services, environment } }
}

/** Call this before reading the state of a merge that may have been interrupted. */
async function waitForOrphanedGit({ top, name }: MergeContext): Promise<void> {
  if (process.platform === 'win32') return
  const [prefix, deadline] = [toMarkPrefix(top), Date.now() + WAIT_LIMIT_MS]
  while ((await listProcesses()).some(({ mark, group }) => mark === `${prefix}${group}`)) {
    if (Date.now() > deadline) throw new CommandError('merge-under-way', name)
    await delay(POLL_MS)
  }
}

/** Whether a rollback still makes sense: the user may have gone on with git, or the merge may have completed. */
async function isCurrent(context: MergeContext, record: MergeRecord): Promise<boolean> {
  if (await isStillStopped(context, record)) return true
  if (record.conflicts || (await readHeadRef(context.git)) !== record.branch) return false
  const head = await findId(context.git, 'HEAD')
  // A worktree that was committed and up to date never moves, so only the base shows whether its merge completed.
  if (head === record.head && head !== record.result) return true
  const isOwn = record.result
    ? head === record.result
    : (record.planned ?? []).includes((await findId(context.git, 'HEAD^{tree}')) ?? '')
  return isOwn && (await findMergeBase(context.git, 'HEAD', `refs/heads/${context.base}`)) !== head
}

async function readCurrentRecord(context: MergeContext): Promise<MergeRecord | null> {
  const record = await readRecord(context)
  if (!record) return null
  // A crash may have left the commit's hooks or the check running.
  if (!record.conflicts) await context.services.processes.endOrphans().catch(logged('end orphaned processes'))
  await waitForOrphanedGit(context)
  if (await isCurrent(context, record)) return catchUpWithRebase(context, record)
  await dropRollback(context)
  return null
}

/** Lets one thing at a time happen to each worktree's merge. */
export class Merges {
  readonly #locks = new Locks()
  readonly #running = new Map<string, AbortController>()

  async readState(
    context: MergeContext,
    checking: Pick<MergePreview, 'check' | 'checks'>,
  ): Promise<MergeState> {
    if (this.#running.has(context.root)) return { kind: 'running' }
    return this.#locks.hold([context.root], async () => {
      const record = await readCurrentRecord(context)
      if (!record) return { kind: 'preview', preview: { ...(await planMerge(context)).preview, ...checking } }
      if (!record.conflicts) return { kind: 'interrupted' }
      return { kind: 'conflicts', resolution: await readResolution(context, record) }
    })
  }

  /** For work that needs a worktree in which no merge is under way. */
  async begin<Value>(
    context: MergeContext,
    report: MergeRun['report'],
    work: (run: MergeRun) => Promise<Value>,
  ): Promise<Value> {
    if (this.#running.has(context.root)) throw new CommandError('merge-under-way', context.name)
    const stopping = new AbortController()
    this.#running.set(context.root, stopping)
    try {
      return await this.#locks.hold([context.root], async () => {
        if (await readCurrentRecord(context)) throw new CommandError('merge-under-way', context.name)
        return work({ signal: stopping.signal, report })
      })
    } finally {
      this.#running.delete(context.root)
    }
  }

  /** For work on the merge that waits in a worktree. */
  resume<Value>(context: MergeContext, work: (record: MergeRecord) => Promise<Value>): Promise<Value> {
    return this.#locks.hold([context.root], async () => {
      const record = await readCurrentRecord(context)
      if (!record) throw new CommandError('no-merge', context.name)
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
