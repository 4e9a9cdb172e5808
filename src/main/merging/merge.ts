import type { CommandInput } from '#contract/commands'
import { errorMessage } from '#contract/errors'
import type { MergeOutcome } from '#contract/merging'
import { commitTree } from '../git/commit'
import { diffTrees, listDifferingFiles, listPaths } from '../git/diff'
import { isMidOperation } from '../git/head'
import { findMergeBase, listPathsInCommits } from '../git/log'
import { listTracked } from '../git/ls-files'
import { fastForward, mergeTrees, resetTo, startMerge, startRebase } from '../git/merge'
import { moveRef, readHeadRef } from '../git/refs'
import { findId, resolveNames } from '../git/rev-parse'
import { listEdited, readCheckoutStatus } from '../git/status'
import { logged } from '../system/log'
import { describeUpdate, stopsAtConflicts } from './conflicts'
import type { MergeContext, MergeRun } from './merge-context'
import { estimateBytes, findBaseCheckout, findOverwrittenWork, findWriteObstacle } from './obstacles'
import { replaceOriginals, selectOriginals } from './originals'
import { type MergePlan, planMerge } from './plan'
import { type MergeRecord, writeRecord } from './record'
import { dropRollback, matchesAny, saveRollback, undoFailedMerge, writeLatestTree } from './rollback'
import { copySubmoduleCommits, readPositions, updateSubmodules } from './submodules'
import { commitWork } from './uncommitted-work'

interface MergeRequest extends Omit<CommandInput<'merge.run'>, 'root' | 'check' | 'skipsChecks'> {
  checks?: {
    hasPassedOn: (tree: string) => boolean
    /** Runs them in the worktree. Gives the output of the one that did not pass, or `null`. */
    run: () => Promise<string | null>
  }
}

/** How an attempt ended, and what becomes of the worktree. */
interface AttemptEnd {
  outcome: MergeOutcome
  worktree: 'stays' | 'rolls-back' | 'waits'
}

interface Attempt {
  context: MergeContext
  run: MergeRun
  plan: MergePlan
  record: MergeRecord
  request: MergeRequest
}

const WAITING: AttemptEnd = { outcome: { kind: 'conflicts' }, worktree: 'waits' }

function rollingBack(outcome: MergeOutcome): AttemptEnd {
  return { outcome, worktree: 'rolls-back' }
}

/** The commit that the base, or for an update the worktree, is to be at. */
async function makeResultCommit({ context, plan, request }: Attempt, head: string): Promise<string> {
  const { baseCommit } = plan
  const mergeBase = await findMergeBase(context.git, head, baseCommit)
  if (mergeBase === head) return baseCommit
  if (request.goal === 'update' && mergeBase === baseCommit) return head

  const { tree } = await mergeTrees(context.git, baseCommit, head)
  if (request.goal === 'update')
    return commitTree(context.git, tree, [head, baseCommit], describeUpdate(context))
  if (request.method === 'merge')
    return commitTree(context.git, tree, [baseCommit, head], `Merge ${context.name}`)
  const isEmpty = tree === (await findId(context.git, `${baseCommit}^{tree}`))
  return isEmpty ? baseCommit : commitTree(context.git, tree, [baseCommit], request.message)
}

/** Brings the worktree to the merged result. `null` on success. */
async function mergeInWorktree(attempt: Attempt, head: string): Promise<AttemptEnd | null> {
  const { context, plan, record, request } = attempt
  if (request.method === 'rebase') {
    if (await stopsAtConflicts(context, record, startRebase(context.git, plan.baseCommit))) return WAITING
  } else if (plan.merged.conflicts.length > 0) {
    if (await stopsAtConflicts(context, record, startMerge(context.git, plan.baseCommit))) return WAITING
    return rollingBack({ kind: 'moved' })
  } else await resetTo(context.git, 'keep', await makeResultCommit(attempt, head))

  if ((await findId(context.git, 'HEAD^{tree}')) === plan.merged.tree) return null
  // A rebase drops merge commits, and with them whatever was changed in one.
  return rollingBack(request.method === 'rebase' ? { kind: 'rebase-differs' } : { kind: 'moved' })
}

/** Moves the base to the result. Git refuses too, should anything change after these checks. */
async function advanceBase({ context, plan, record, request }: Attempt, result: string): Promise<AttemptEnd> {
  const ref = `refs/heads/${context.base}`
  if ((await findId(context.git, ref)) !== plan.baseCommit) return rollingBack({ kind: 'moved' })
  const baseCheckout = await findBaseCheckout(context)
  await copySubmoduleCommits(context, plan.project, plan.unpushed)
  if (baseCheckout) {
    const changes = await diffTrees(context.git, plan.baseCommit, result)
    if (await isMidOperation(baseCheckout.gitDirectory)) return rollingBack({ kind: 'blocked' })
    const overwritten = await findOverwrittenWork(baseCheckout, changes)
    const originals = request.replacesOriginals
      ? await selectOriginals(context, baseCheckout, overwritten, result)
      : []
    if (originals.length < overwritten.length) return rollingBack({ kind: 'blocked' })
    const names = listPaths(changes)
    const bytes = await estimateBytes(context, plan.baseCommit, names)
    const obstacle = await findWriteObstacle(baseCheckout, names, bytes)
    if (obstacle) return rollingBack(obstacle)
    if (baseCheckout.top !== plan.project.top)
      await copySubmoduleCommits(context, baseCheckout, plan.unpushed)
    const positions = await readPositions(baseCheckout)
    if (originals.length > 0) await replaceOriginals(context, record, baseCheckout, originals, result)
    await fastForward(baseCheckout.git, result)
    // The base has moved, so a failure here does not fail the merge.
    await updateSubmodules(baseCheckout, positions, context).catch(
      logged('update the submodules after a merge'),
    )
  } else await moveRef(context.git, ref, plan.baseCommit, result, `merge ${context.name}`)
  return { outcome: { kind: 'merged' }, worktree: 'stays' }
}

/** Hooks can run for minutes, and git cannot merge over a file that was saved meanwhile. */
async function isEditedSincePreview({ context, plan }: Attempt): Promise<boolean> {
  const changed = await listDifferingFiles(context.git, plan.tree, await writeLatestTree(context))
  if (changed.length === 0) return false
  const needed = new Set([...(await listTracked(context.git)), ...listPaths(plan.arriving)])
  return changed.some((file) => needed.has(file))
}

async function runMerge(attempt: Attempt): Promise<AttemptEnd> {
  const { context, run, plan, record, request } = attempt
  const head = await commitWork(context, run, plan, request.message)
  if (typeof head !== 'string') return { outcome: head, worktree: 'stays' }
  if (run.signal.aborted) {
    // Nothing is merged yet, so every change on disk is later work.
    record.stop = plan.tree
    return rollingBack({ kind: 'stopped', output: '' })
  }
  if (await isEditedSincePreview(attempt)) return { outcome: { kind: 'moved' }, worktree: 'stays' }

  run.report('merge', '')
  const ending = await mergeInWorktree(attempt, head)
  if (ending) return ending

  const [result = ''] = await resolveNames(context.git, 'HEAD')
  record.result = result
  await writeRecord(context, record)
  await updateSubmodules(context, record.submodules ?? [], plan.project)
  if (request.goal === 'update') return { outcome: { kind: 'updated' }, worktree: 'stays' }

  if (request.checks && !request.checks.hasPassedOn(plan.merged.tree)) {
    run.report('check', '')
    const failure = await request.checks.run()
    // A rollback would drop a commit that someone made meanwhile.
    if ((await findId(context.git, 'HEAD')) !== result || (await readHeadRef(context.git)) !== record.branch)
      return { outcome: { kind: 'moved' }, worktree: 'stays' }
    if (failure !== null)
      return rollingBack({ kind: run.signal.aborted ? 'stopped' : 'check-failed', output: failure })
    // With edits on disk, the check did not run on the result. The edits may be the user's, so they stay for the next preview.
    if ((await listEdited(context.git)).length > 0) return { outcome: { kind: 'moved' }, worktree: 'stays' }
  }
  if (run.signal.aborted) return rollingBack({ kind: 'stopped', output: '' })
  run.report('update-base', '')
  return advanceBase(attempt, result)
}

/** All is done in the worktree. The base only ever moves forward, to a result that is complete and checked. */
export async function merge(
  context: MergeContext,
  run: MergeRun,
  request: MergeRequest,
): Promise<MergeOutcome> {
  const { goal, method } = request
  const plan = await planMerge(context)
  if (plan.preview.token !== request.token) return { kind: 'moved' }
  if (plan.preview.obstacles[goal].length > 0) return { kind: 'blocked' }
  if (goal === 'land' && plan.preview.originals && !request.replacesOriginals) return { kind: 'blocked' }

  const ignored = (await readCheckoutStatus(context.git)).ignored
  const changed = listPaths([...plan.uncommitted, ...plan.arriving])
  // A rebase passes through every commit, so it writes files that the result does not have.
  const passed =
    method === 'rebase' ? await listPathsInCommits(context.git, `${plan.baseCommit}...${plan.head}`) : []
  const endangered = new Set(method === 'rebase' ? [...passed, ...changed].filter(matchesAny(ignored)) : [])
  if (endangered.size > 0) return { kind: 'rebase-overwrites', output: [...endangered].join('\n') }

  const names = [...new Set([...changed, ...passed])]
  // Once for the commit, and once for the merged files or for a rollback.
  const bytes = 2 * (await estimateBytes(context, plan.baseCommit, names))
  const obstacle = await findWriteObstacle(context, names, bytes)
  if (obstacle) return obstacle

  const { head, baseCommit, tree } = plan
  const facts = { goal, method, head, baseCommit, ignored, start: tree, planned: [tree, plan.merged.tree] }
  const record = await saveRollback(context, facts, names).catch(async (error: unknown) => {
    // The copies may be what filled the disk.
    await dropRollback(context).catch(logged('remove the copies of a merge'))
    throw error
  })
  const { outcome, worktree } = await runMerge({ context, run, plan, record, request }).catch(
    (error: unknown) => rollingBack({ kind: 'git-failed', output: errorMessage(error) }),
  )
  if (worktree === 'stays') await dropRollback(context)
  if (worktree !== 'rolls-back') return outcome
  run.report('restore', '')
  return { ...outcome, ...(await undoFailedMerge(context, record)) }
}
