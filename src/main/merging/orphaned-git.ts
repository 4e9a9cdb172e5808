// A git call outlives a Coppice process that is killed, and may still move a branch or write the index.
// On Windows, Node ends its children when it dies, so nothing is needed there.
import { setTimeout as delay } from 'node:timers/promises'
import { CommandError } from '#contract/errors'
import { listProcesses, MARK_VARIABLE, readProcess } from '../system/process/process-table'
import type { Environment } from '../system/shell/variables'
import { sha256 } from '../system/storage/blobs'
import type { MergeContext } from './merge-context'

const WAIT_LIMIT_MS = 60_000
const POLL_MS = 100

/** A mark ends in the process group of the Coppice that set it. Git stays in that group, and a daemon such as gpg-agent leaves. */
function toMarkPrefix(top: string): string {
  return `merge-${sha256(top).slice(0, 16)}.`
}

/** The same context, with git calls that another Coppice process can find. */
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
export async function waitForOrphanedGit({ top, name }: MergeContext): Promise<void> {
  if (process.platform === 'win32') return
  const [prefix, deadline] = [toMarkPrefix(top), Date.now() + WAIT_LIMIT_MS]
  while ((await listProcesses()).some(({ mark, group }) => mark === `${prefix}${group}`)) {
    if (Date.now() > deadline) throw new CommandError('merge-under-way', name)
    await delay(POLL_MS)
  }
}
