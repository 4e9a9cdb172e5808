import { parentPort, workerData } from 'node:worker_threads'
import type { FileChange, Gap } from '#contract/journal'
import { errorCode } from '../../../system/errors'
import { Locks } from '../../../system/locks'
import type { Findings, ScannerReply, ScannerRequest, ScannerSetup } from '../protocol'
import { Contents, NoSpace } from './contents'
import { differencesBetween, markMovedIn, stateOf } from './differences'
import { bounded } from './gaps'
import { withoutGitMoves } from './git-moves'
import { markMovedRepositories, markUnstashed, repositoryChanges } from './repository-changes'
import { type Scan, Scans } from './scans'
import { isLeaf } from './tree'
import { TooManyPaths } from './walk'

const setup = workerData as ScannerSetup
const contents = new Contents(setup)
const scans = new Scans(setup, contents)
const snapshots = new Map<number, Scan>()
const requests = new Locks()

async function compare(request: Extract<ScannerRequest, { type: 'compare' }>): Promise<Findings> {
  const [earlier, later] = [snapshots.get(request.before), snapshots.get(request.after)]
  if (!earlier || !later) throw new Error('A snapshot has been lost.')
  const { differences, gaps } = differencesBetween(setup.root, earlier.tree, later.tree)
  const repositories = { before: earlier.repositories, after: later.repositories }
  const turnover = repositoryChanges(setup.root, repositories, gaps)
  gaps.push(...turnover.gaps)
  if (differences.length === 0) return { files: [], gaps: bounded(gaps) }

  markMovedIn(differences, request.since)
  const own = await withoutGitMoves(differences, repositories, contents, request.environment)
  markMovedRepositories(own, turnover.moved)
  markUnstashed(own, repositories)

  contents.requireSpace(
    own.reduce((sum, { before, after }) => sum + (before?.size ?? 0) + (after?.size ?? 0), 0),
  )
  const files: FileChange[] = []
  for (const { path, before, after, uncertain } of own) {
    let isKept = true
    for (const node of [before, after]) if (isLeaf(node)) isKept &&= await contents.keep(node, path)
    if (isKept) {
      files.push({ path, before: stateOf(before), after: stateOf(after), ...(uncertain && { uncertain }) })
    } else gaps.unshift({ reason: 'unreadable', path, detail: 'Its copy is no longer in the store.' })
  }
  return { files, gaps: bounded(gaps) }
}

function gapOf(error: unknown): Gap {
  if (error instanceof TooManyPaths) return { reason: 'too-many-files' }
  if (error instanceof NoSpace || ['ENOSPC', 'EDQUOT'].includes(errorCode(error) ?? ''))
    return { reason: 'no-space' }
  return { reason: 'failed', detail: error instanceof Error ? error.message : String(error) }
}

async function answer(request: ScannerRequest): Promise<Findings> {
  try {
    if (request.type === 'compare') return await compare(request)
    if (request.type === 'scan') snapshots.set(request.snapshot, scans.next(request.maxBytes, request.keys))
    else snapshots.delete(request.snapshot)
    return { files: [], gaps: [] }
  } catch (error) {
    return { files: [], gaps: [gapOf(error)] }
  }
}

parentPort?.on('message', (request: ScannerRequest) => {
  void requests.hold(['all'], async () => {
    const findings = await answer(request)
    parentPort?.postMessage({ ...findings, storedBytes: contents.takeStoredBytes() } satisfies ScannerReply)
    // Nobody waits for the answer to a release.
    if (request.type !== 'release') return
    if (snapshots.size === 0) contents.closeRetired()
    scans.prepareNext()
  })
})
