import type { Goal, MergeOutcome, Method } from '#contract/merging'
import { errorMessage } from '#contract/errors'
import { changesBetween, fieldsOf, idOf, partingOf, pathsOf } from '../git/comparisons'
import { mergeTrees } from '../git/merge-tree'
import { isMidOperation } from '../git/operations'
import { shellInvocation } from '../system/shell/shell-invocation'
import { branchOf } from './checkout'
import { commitWork, makeCommit } from './commits'
import { stopsAtConflicts, updateMessage } from './conflicts'
import { differing, takeMergeOut } from './later-work'
import { holderOfBase, workInTheWay } from './obstacles'
import { originalsAmong, replaceOriginals } from './originals'
import { type MergePlan, planOf } from './plan'
import { runProgram } from './program'
import { type MergeRecord, writeRecord } from './record'
import { bytesFor, hindranceIn } from './disk-space'
import type { Run, Site } from './merge-context'
import { handOver, moveAlong, positionsOf } from './submodules'
import { dropWayBack, ignoredIn, isAmong, latestTree, saveWayBack } from './rollback'

export interface MergeRequest {
  token: string
  goal: Goal
  method: Method
  message: string
  check?: string
  replacesOriginals?: boolean
}

/** How an attempt ended, and what becomes of the worktree. */
interface Ending {
  outcome: MergeOutcome
  worktree: 'stays' | 'goes-back' | 'waits'
}

interface Attempt {
  site: Site
  run: Run
  plan: MergePlan
  record: MergeRecord
  request: MergeRequest
}

const WAITING: Ending = { outcome: { kind: 'conflicts' }, worktree: 'waits' }
const REBASE = [
  'rebase',
  '--merge',
  '--no-autostash',
  '--no-autosquash',
  '--no-update-refs',
  '--no-fork-point',
]
const MERGE = ['merge', '--no-ff', '--no-commit', '--no-squash', '--no-autostash']

function undone(outcome: MergeOutcome): Ending {
  return { outcome, worktree: 'goes-back' }
}

/** The commit that the base, or for an update the worktree, is to be at. */
async function resultOf({ site, plan, request }: Attempt, head: string): Promise<string> {
  const { baseCommit } = plan
  const parting = await partingOf(site.git, head, baseCommit)
  if (parting === head) return baseCommit
  if (request.goal === 'update' && parting === baseCommit) return head

  const { tree } = await mergeTrees(site.git, baseCommit, head)
  if (request.goal === 'update') return makeCommit(site, tree, [head, baseCommit], updateMessage(site))
  if (request.method === 'merge') return makeCommit(site, tree, [baseCommit, head], `Merge ${site.name}`)
  const isEmpty = tree === (await idOf(site.git, `${baseCommit}^{tree}`))
  return isEmpty ? baseCommit : makeCommit(site, tree, [baseCommit], request.message)
}

/** Brings the worktree to the merged result. `null` where it is there. */
async function mergeInWorktree(attempt: Attempt, head: string): Promise<Ending | null> {
  const { site, plan, record, request } = attempt
  if (request.method === 'rebase') {
    if (await stopsAtConflicts(site, record, [...REBASE, plan.baseCommit])) return WAITING
  } else if (plan.merged.conflicts.length > 0) {
    if (await stopsAtConflicts(site, record, [...MERGE, plan.baseCommit])) return WAITING
    return undone({ kind: 'moved' })
  } else
    await site.git(['reset', '--quiet', '--keep', '--no-recurse-submodules', await resultOf(attempt, head)])

  if ((await idOf(site.git, 'HEAD^{tree}')) === plan.merged.tree) return null
  // A rebase drops merge commits, and with them whatever was changed in one.
  return undone(request.method === 'rebase' ? { kind: 'rebase-differs' } : { kind: 'moved' })
}

/** Git refuses by itself too, should anything change between the look and the move. */
async function advanceBase({ site, plan, record, request }: Attempt, result: string): Promise<Ending> {
  const ref = `refs/heads/${site.base}`
  if ((await idOf(site.git, ref)) !== plan.baseCommit) return undone({ kind: 'moved' })
  const holder = await holderOfBase(site)
  await handOver(site, plan.project, plan.unpushed)
  if (holder) {
    const changes = await changesBetween(site.git, plan.baseCommit, result)
    if (await isMidOperation(holder.gitDirectory)) return undone({ kind: 'blocked' })
    const inTheWay = await workInTheWay(holder, changes)
    const originals = request.replacesOriginals ? await originalsAmong(site, holder, inTheWay, result) : []
    if (originals.length < inTheWay.length) return undone({ kind: 'blocked' })
    const names = pathsOf(changes)
    const hindrance = await hindranceIn(holder, names, await bytesFor(site, plan.baseCommit, names))
    if (hindrance) return undone(hindrance)
    if (holder.top !== plan.project.top) await handOver(site, holder, plan.unpushed)
    const positions = await positionsOf(holder)
    if (originals.length > 0) await replaceOriginals(site, record, holder, originals, result)
    const guards = ['--no-overwrite-ignore', '--no-autostash', '--no-squash', '--commit']
    await holder.git(['-c', 'submodule.recurse=false', 'merge', '--quiet', '--ff-only', ...guards, result])
    // It has landed, whatever becomes of this.
    await moveAlong(holder, positions, site).catch(() => undefined)
  } else await site.git(['update-ref', '-m', `land ${site.name}`, ref, result, plan.baseCommit])
  return { outcome: { kind: 'landed' }, worktree: 'stays' }
}

/** Hooks can run for minutes, and git cannot merge over a file that was saved meanwhile. */
async function isEditedSincePreview({ site, plan }: Attempt): Promise<boolean> {
  const changed = await differing(site, plan.tree, await latestTree(site))
  if (changed.length === 0) return false
  const needed = new Set([...fieldsOf(await site.git(['ls-files', '-z'])), ...pathsOf(plan.arriving)])
  return changed.some((file) => needed.has(file))
}

async function carryOut(attempt: Attempt): Promise<Ending> {
  const { site, run, plan, record, request } = attempt
  const head = await commitWork(site, run, plan, request.message)
  if (typeof head !== 'string') return { outcome: head, worktree: 'stays' }
  if (run.signal.aborted) {
    // Nothing is merged yet, so every change on disk is later work.
    record.stop = plan.tree
    return undone({ kind: 'stopped', output: '' })
  }
  if (await isEditedSincePreview(attempt)) return { outcome: { kind: 'moved' }, worktree: 'stays' }

  run.report('merge', '')
  const ending = await mergeInWorktree(attempt, head)
  if (ending) return ending

  const result = (await site.git(['rev-parse', 'HEAD'])).trim()
  record.result = result
  await writeRecord(site, record)
  await moveAlong(site, record.submodules ?? [], plan.project)
  if (request.goal === 'update') return { outcome: { kind: 'updated' }, worktree: 'stays' }

  if (request.check?.trim()) {
    const invocation = shellInvocation(await site.services.shell(), request.check)
    const variables = { ...(await site.variables()), ...invocation.variables }
    const { passed, output } = await runProgram(site, run, 'check', {
      ...invocation,
      variables,
      endsAll: true,
    })
    // Going back would drop a commit that someone made meanwhile.
    if ((await idOf(site.git, 'HEAD')) !== result || (await branchOf(site)) !== record.branch)
      return { outcome: { kind: 'moved' }, worktree: 'stays' }
    if (!passed) return undone({ kind: run.signal.aborted ? 'stopped' : 'check-failed', output })
    // What passed is then not the result. The edits may be the user's, so they stay for the next preview.
    if (await site.git(['status', '--porcelain', '--untracked-files=no', '--ignore-submodules']))
      return { outcome: { kind: 'moved' }, worktree: 'stays' }
  }
  if (run.signal.aborted) return undone({ kind: 'stopped', output: '' })
  run.report('land', '')
  return advanceBase(attempt, result)
}

/** A rebase passes through every commit, so it writes files that the result does not have. */
async function pathsOnTheWay({ git }: Site, { head, baseCommit }: MergePlan): Promise<string[]> {
  const options = ['-z', '--format=', '--name-only', '--no-renames', '--no-relative', '--no-show-signature']
  return fieldsOf(await git(['log', ...options, `${baseCommit}...${head}`, '--']))
}

/** All is done in the worktree. The base only ever moves forward, to a result that is complete and checked. */
export async function merge(site: Site, run: Run, request: MergeRequest): Promise<MergeOutcome> {
  const { goal, method } = request
  const plan = await planOf(site)
  if (plan.preview.token !== request.token) return { kind: 'moved' }
  if (plan.preview.obstacles[goal].length > 0) return { kind: 'blocked' }
  if (goal === 'land' && plan.preview.originals && !request.replacesOriginals) return { kind: 'blocked' }

  const ignored = await ignoredIn(site)
  const changed = pathsOf([...plan.uncommitted, ...plan.arriving])
  const passed = method === 'rebase' ? await pathsOnTheWay(site, plan) : []
  const endangered = new Set(method === 'rebase' ? [...passed, ...changed].filter(isAmong(ignored)) : [])
  if (endangered.size > 0) return { kind: 'rebase-overwrites', output: [...endangered].join('\n') }

  const names = [...new Set([...changed, ...passed])]
  // Once for the commit, and once for the merged files or for going back.
  const hindrance = await hindranceIn(site, names, 2 * (await bytesFor(site, plan.baseCommit, names)))
  if (hindrance) return hindrance

  const { head, baseCommit, tree } = plan
  const facts = { goal, method, head, baseCommit, ignored, start: tree, planned: [tree, plan.merged.tree] }
  const record = await saveWayBack(site, facts, names).catch(async (error: unknown) => {
    // The copies may be what filled the disk.
    await dropWayBack(site).catch(() => undefined)
    throw error
  })
  const { outcome, worktree } = await carryOut({ site, run, plan, record, request }).catch((error: unknown) =>
    undone({ kind: 'git-failed', output: errorMessage(error) }),
  )
  if (worktree === 'stays') await dropWayBack(site)
  if (worktree !== 'goes-back') return outcome
  run.report('restore', '')
  return { ...outcome, ...(await takeMergeOut(site, record)) }
}
