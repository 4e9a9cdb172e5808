import { lstat, readFile } from 'node:fs/promises'
import path from 'node:path'
import { type Conflict, MARKER, type MergeOutcome, type Resolution, type Side } from '#contract/merging'
import { CommandError } from '#contract/errors'
import { fieldsOf } from '../git/comparisons'
import { GitError } from '../git/run'
import { shownPath } from '../system/fs/paths'
import { mapConcurrently } from '../system/concurrency'
import { checkoutOf, stateFile } from './checkout'
import { laterWork } from './later-work'
import { type MergeRecord, type RecordedConflict, writeRecord } from './record'
import type { Site } from './merge-context'
import { stageWork } from './staging'
import { moveAlong } from './submodules'
import { dropWayBack, latestTree, newFiles } from './rollback'

const MAX_TEXT_BYTES = 64 * 1024 * 1024
/** A remembered resolution would go in unseen, and a clean-up could collect what an abort needs. */
const PLAIN = ['rerere.enabled=false', 'gc.auto=0', 'submodule.recurse=false'].flatMap((one) => ['-c', one])

async function hasMarkers({ top }: Site, name: string): Promise<boolean> {
  const file = path.join(top, name)
  const stats = await lstat(file).catch(() => null)
  if (!stats?.isFile() || stats.size > MAX_TEXT_BYTES) return false
  return MARKER.test((await readFile(file, 'latin1')).replace(/^\xEF\xBB\xBF/, ''))
}

/** A rebase replays the worktree's commits on the base, so there the base is git's "ours". */
function firstSide({ method }: MergeRecord): Resolution['first'] {
  return method === 'rebase' ? 'base' : 'own'
}

async function unmerged(site: Site, record: MergeRecord): Promise<RecordedConflict[]> {
  const found = new Map<string, RecordedConflict>()
  for (const line of fieldsOf(await site.git(['ls-files', '-z', '--unmerged']))) {
    const [, mode = '', id = '', stage, file = ''] = /^(\d+) (\w+) (\d)\t(.*)$/s.exec(line) ?? []
    const conflict = found.get(file) ?? {
      path: file,
      isText: await hasMarkers(site, file),
      own: null,
      base: null,
      chosen: null,
    }
    if (stage !== '1')
      conflict[(stage === '2') === (firstSide(record) === 'own') ? 'own' : 'base'] = { mode, id }
    found.set(file, conflict)
  }
  return [...found.values()]
}

/** Runs a merge or a rebase in the worktree, and says whether it stopped at conflicts, which it records. */
export async function stopsAtConflicts(site: Site, record: MergeRecord, args: string[]): Promise<boolean> {
  try {
    await site.git([...PLAIN, ...args])
    return false
  } catch (error) {
    const conflicts = error instanceof GitError ? await unmerged(site, record) : []
    if (conflicts.length === 0) throw error
    await writeRecord(site, { ...record, conflicts, stop: await latestTree(site) })
    return true
  }
}

/** A rebase may have gone on to its next conflicts unrecorded, after a crash or by git itself. */
export async function withLatestStop(site: Site, record: MergeRecord): Promise<MergeRecord> {
  if (record.method !== 'rebase' || !record.conflicts) return record
  // Git was cut off while it applied a commit, and going on would skip that commit.
  if (!(await stateFile(site, 'rebase-merge/stopped-sha')))
    return { ...record, conflicts: null, start: undefined }
  const keyOf = ({ path: file, own, base }: RecordedConflict): string => `${own?.id} ${base?.id} ${file}`
  const known = new Set(record.conflicts.map(keyOf))
  const conflicts = await unmerged(site, record)
  if (conflicts.every((conflict) => known.has(keyOf(conflict)))) return record
  const latest = { ...record, conflicts, stop: await latestTree(site) }
  await writeRecord(site, latest)
  return latest
}

/** False once it has been finished or aborted with git itself. */
export async function isStillStopped(site: Site, record: MergeRecord): Promise<boolean> {
  return (
    (await stateFile(site, record.method === 'rebase' ? 'rebase-merge/onto' : 'MERGE_HEAD')) ===
    record.baseCommit
  )
}

export async function resolutionOf(site: Site, record: MergeRecord): Promise<Resolution> {
  const conflicts = await mapConcurrently(record.conflicts ?? [], async (conflict): Promise<Conflict> => {
    const { path: file, isText, chosen, own, base } = conflict
    const isSide = chosen === 'own' || chosen === 'base'
    const isResolved = isSide || ((isText || chosen !== null) && !(await hasMarkers(site, file)))
    const shown = shownPath(site.root, path.join(site.top, file))
    return { path: file, shown, isText, chosen, isResolved, missing: own ? (base ? null : 'base') : 'own' }
  })
  const { goal, method } = record
  const isSessionWorking = await site.isSessionWorking()
  return {
    goal,
    method,
    name: site.name,
    base: site.base,
    first: firstSide(record),
    conflicts,
    isSessionWorking,
  }
}

export function conflictAt(record: MergeRecord, file: string): RecordedConflict {
  const conflict = record.conflicts?.find((one) => one.path === file)
  if (!conflict) throw new CommandError('bad-request', `${file} has no conflict`)
  return conflict
}

export async function chooseSide(site: Site, record: MergeRecord, file: string, side: Side): Promise<void> {
  const conflict = conflictAt(record, file)
  if (side === 'own' || side === 'base') {
    const entry = conflict[side]
    if (entry) {
      await site.git(['update-index', '--add', '--replace', '--cacheinfo', entry.mode, entry.id, file])
      await site.git(['checkout-index', '--force', '--index', '--', file])
    } else await site.git(['rm', '--quiet', '--force', '--ignore-unmatch', '--', `:(literal)${file}`])
  }
  conflict.chosen = side
  await writeRecord(site, record)
}

export function updateMessage({ base, name }: Site): string {
  return `Merge ${base} into ${name}`
}

export async function finishResolving(site: Site, record: MergeRecord): Promise<MergeOutcome> {
  const { conflicts, isSessionWorking } = await resolutionOf(site, record)
  if (isSessionWorking) throw new CommandError('session-working', site.name)
  const left = conflicts.find(({ isResolved }) => !isResolved)
  if (left) throw new CommandError('conflicts-left', left.path)

  const later = await laterWork(site, record)
  await writeRecord(site, { ...record, later })
  await stageWork(site, ['add', '--update'])
  const untracked = await newFiles(site, record)
  const isConflict = (file: string): boolean => conflicts.some((conflict) => conflict.path === file)
  await site.git(['update-index', '--add', '-z', '--stdin'], {
    input: untracked.filter(isConflict).join('\0'),
  })
  const strays = untracked.filter((file) => !isConflict(file))
  const args =
    record.method === 'rebase' ? ['rebase', '--continue'] : ['commit', '--message', updateMessage(site)]
  if (await stopsAtConflicts(site, { ...record, later }, args)) return { kind: 'conflicts' }
  await site.setLeftOut(strays)
  await moveAlong(site, record.submodules ?? [], await checkoutOf(site.origin, site.services.environment))
  await dropWayBack(site)
  return { kind: 'updated' }
}
