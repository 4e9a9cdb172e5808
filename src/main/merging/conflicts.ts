import { lstat, readFile } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { type Conflict, MARKER, type MergeOutcome, type Resolution, type Side } from '#contract/merging'
import { GitError } from '../git/git'
import { listUnmerged } from '../git/ls-files'
import { commitMerge, continueRebase } from '../git/merge'
import { stageAll, stageFiles, takeSide } from '../git/staging'
import { mapConcurrently } from '../system/concurrency'
import { unlessMissing } from '../system/errors'
import { shownPath } from '../system/fs/paths'
import { type MergeContext, openCheckout, readStateFile } from './merge-context'
import { type MergeRecord, type RecordedConflict, writeRecord } from './record'
import { dropRollback, findLaterWork, listNewFiles, writeLatestTree } from './rollback'
import { updateSubmodules } from './submodules'
import { listExcluded } from './uncommitted-work'

const MAX_TEXT_BYTES = 64 * 1024 * 1024

async function hasMarkers({ top }: MergeContext, name: string): Promise<boolean> {
  const file = path.join(top, name)
  const stats = await unlessMissing(lstat(file))
  if (!stats?.isFile() || stats.size > MAX_TEXT_BYTES) return false
  return MARKER.test((await readFile(file, 'latin1')).replace(/^\xEF\xBB\xBF/, ''))
}

/** A rebase replays the worktree's commits on the base, so there the base is git's "ours". */
function firstSide({ method }: MergeRecord): Resolution['first'] {
  return method === 'rebase' ? 'base' : 'own'
}

async function readConflicts(context: MergeContext, record: MergeRecord): Promise<RecordedConflict[]> {
  const found = new Map<string, RecordedConflict>()
  for (const { path: file, mode, id, stage } of await listUnmerged(context.git)) {
    const conflict = found.get(file) ?? {
      path: file,
      isText: await hasMarkers(context, file),
      own: null,
      base: null,
      chosen: null,
    }
    if (stage !== 1) conflict[(stage === 2) === (firstSide(record) === 'own') ? 'own' : 'base'] = { mode, id }
    found.set(file, conflict)
  }
  return [...found.values()]
}

/** Waits for a merge or a rebase in the worktree, and says whether it stopped at conflicts, which it records. */
export async function stopsAtConflicts(
  context: MergeContext,
  record: MergeRecord,
  merging: Promise<void>,
): Promise<boolean> {
  try {
    await merging
    return false
  } catch (error) {
    const conflicts = error instanceof GitError ? await readConflicts(context, record) : []
    if (conflicts.length === 0) throw error
    await writeRecord(context, { ...record, conflicts, stop: await writeLatestTree(context) })
    return true
  }
}

/** Git lists a commit as done before it applies the commit. If git ended between the two, continuing would skip the commit. */
async function isCutOff(context: MergeContext): Promise<boolean> {
  const stoppedAt = await readStateFile(context, 'rebase-merge/stopped-sha')
  const done = await unlessMissing(readFile(path.join(context.gitDirectory, 'rebase-merge/done'), 'utf8'))
  const lastBegun = done?.trim().split('\n').at(-1)?.split(' ')[1]
  return !stoppedAt || !lastBegun?.startsWith(stoppedAt)
}

/** A rebase may have gone on to its next conflicts unrecorded, after a crash or by git itself. */
export async function catchUpWithRebase(context: MergeContext, record: MergeRecord): Promise<MergeRecord> {
  if (record.method !== 'rebase' || !record.conflicts) return record
  if (await isCutOff(context)) return { ...record, conflicts: null, start: undefined }
  const toKey = ({ path: file, own, base }: RecordedConflict): string => `${own?.id} ${base?.id} ${file}`
  const known = new Set(record.conflicts.map(toKey))
  const conflicts = await readConflicts(context, record)
  if (conflicts.every((conflict) => known.has(toKey(conflict)))) return record
  const latest = { ...record, conflicts, stop: await writeLatestTree(context) }
  await writeRecord(context, latest)
  return latest
}

/** False once the merge has been finished or aborted with git itself. */
export async function isStillStopped(context: MergeContext, record: MergeRecord): Promise<boolean> {
  const file = record.method === 'rebase' ? 'rebase-merge/onto' : 'MERGE_HEAD'
  return (await readStateFile(context, file)) === record.baseCommit
}

export async function readResolution(context: MergeContext, record: MergeRecord): Promise<Resolution> {
  const conflicts = await mapConcurrently(record.conflicts ?? [], async (conflict): Promise<Conflict> => {
    const { path: file, isText, chosen, own, base } = conflict
    const isSide = chosen === 'own' || chosen === 'base'
    const isResolved = isSide || ((isText || chosen !== null) && !(await hasMarkers(context, file)))
    const shown = shownPath(context.root, path.join(context.top, file))
    return { path: file, shown, isText, chosen, isResolved, missing: own ? (base ? null : 'base') : 'own' }
  })
  const { goal, method } = record
  const { name, base } = context
  const isSessionWorking = await context.isSessionWorking()
  return { goal, method, name, base, first: firstSide(record), conflicts, isSessionWorking }
}

export function findConflict(record: MergeRecord, file: string): RecordedConflict {
  const conflict = record.conflicts?.find((one) => one.path === file)
  if (!conflict) throw new CommandError('bad-request', `${file} has no conflict`)
  return conflict
}

export async function chooseSide(
  context: MergeContext,
  record: MergeRecord,
  file: string,
  side: Side,
): Promise<void> {
  const conflict = findConflict(record, file)
  if (side !== 'disk') await takeSide(context.git, file, conflict[side])
  conflict.chosen = side
  await writeRecord(context, record)
}

export function describeUpdate({ base, name }: MergeContext): string {
  return `Merge ${base} into ${name}`
}

export async function finishResolving(context: MergeContext, record: MergeRecord): Promise<MergeOutcome> {
  const { conflicts, isSessionWorking } = await readResolution(context, record)
  if (isSessionWorking) throw new CommandError('session-working', context.name)
  const left = conflicts.find(({ isResolved }) => !isResolved)
  if (left) throw new CommandError('conflicts-left', left.path)

  const later = await findLaterWork(context, record)
  await writeRecord(context, { ...record, later })
  await stageAll(context.git, 'update', await listExcluded(context))
  const untracked = await listNewFiles(context, record)
  const isConflict = (file: string): boolean => conflicts.some((conflict) => conflict.path === file)
  await stageFiles(context.git, untracked.filter(isConflict))
  const finishing =
    record.method === 'rebase'
      ? continueRebase(context.git)
      : commitMerge(context.git, describeUpdate(context))
  if (await stopsAtConflicts(context, { ...record, later }, finishing)) return { kind: 'conflicts' }
  await context.setLeftOut(untracked.filter((file) => !isConflict(file)))
  const project = await openCheckout(context.origin, context.services.environment)
  await updateSubmodules(context, record.submodules ?? [], project)
  await dropRollback(context)
  return { kind: 'updated' }
}
