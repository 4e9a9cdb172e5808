import { lstat, readFile, rm, stat } from 'node:fs/promises'
import path from 'node:path'
import type { MergeOutcome } from '#contract/merging'
import { commitSnapshot } from '../git/commit'
import { listDifferingFiles } from '../git/diff'
import { unlessGitFails } from '../git/git'
import { listIndex, listTracked, listUntrackedFiles } from '../git/ls-files'
import { quitRebase, resetTo } from '../git/merge'
import { readAsCheckedOut } from '../git/objects'
import { deleteRef, readHeadRef, setRef } from '../git/refs'
import { findId } from '../git/rev-parse'
import { copyIndex, refreshIndex, untrackFiles, writeTree } from '../git/staging'
import { whileMarked } from '../journal/markers'
import { mapConcurrently } from '../system/concurrency'
import { unlessMissing } from '../system/errors'
import { writeAtomically } from '../system/fs/atomic-write'
import { foldersAbove } from '../system/fs/paths'
import { makePrivateFolder } from '../system/fs/private-files'
import { mergeFavouringTheirs } from '../undo/merge'
import { removeFile, restoreCopy, saveCopy } from '../worktrees/file-set'
import { type MergeContext, readStateFile, unattended } from './merge-context'
import { restoreOriginals } from './originals'
import { type LaterWork, locateCopy, type MergeRecord, recordFile, recordFolder, writeRecord } from './record'
import { readPositions, restoreSubmodules } from './submodules'
import { listLeftOut, restoreIndex, writeWorkTree } from './uncommitted-work'

/** What a rollback leaves of a file that the merge wrote and that was changed afterwards. */
interface LaterEdit {
  path: string
  /** The file without the merge's changes. Absent where it stays as it is on disk. */
  content?: Buffer
  /** The later change replaced some of the merge's own, so the two cannot be told apart. */
  hasConflict: boolean
}

/** Keeps what was staged from being collected while no index names it. */
function stagedRef(context: MergeContext): string {
  return `refs/coppice/staged/${path.basename(recordFolder(context))}`
}

export function matchesAny(ignored: readonly string[]): (file: string) => boolean {
  const names = new Set(ignored)
  return (file) => names.has(file) || foldersAbove(file).some((folder) => names.has(`${folder}/`))
}

/** Untracked files, without those that were ignored when the merge began. */
export async function listNewFiles({ git }: MergeContext, record: MergeRecord): Promise<string[]> {
  const wasIgnored = matchesAny(record.ignored)
  return (await listUntrackedFiles(git)).filter((file) => !wasIgnored(file))
}

/** Copies the index and these files. */
export async function saveRollback(
  context: MergeContext,
  facts: Pick<MergeRecord, 'goal' | 'method' | 'head' | 'baseCommit' | 'ignored' | 'start' | 'planned'>,
  paths: readonly string[],
): Promise<MergeRecord> {
  const { top, git } = context
  const folder = recordFolder(context)
  await rm(folder, { recursive: true, force: true })
  await makePrivateFolder(folder)

  // Git reports no edit in a file that it was told to assume unchanged, but a reset overwrites it.
  const assumed = (await listIndex(git)).flatMap((file) => (file.isAssumedUnchanged ? file.path : []))
  const files = await mapConcurrently([...[...new Set([...paths, ...assumed])].entries()], ([place, name]) =>
    saveCopy(top, name, locateCopy(context, place)),
  )
  await copyIndex(path.join(context.gitDirectory, 'index'), path.join(folder, 'index'))
  await setRef(git, stagedRef(context), await writeTree(git))

  const [branch, submodules] = [await readHeadRef(context.git), await readPositions(context)]
  const record = { version: 1 as const, top, ...facts, branch, files, submodules, conflicts: null }
  await writeRecord(context, record)
  return record
}

export async function dropRollback(context: MergeContext): Promise<void> {
  await rm(recordFile(context), { force: true })
  await deleteRef(context.git, stagedRef(context))
  await rm(recordFolder(context), { recursive: true, force: true })
}

export function writeLatestTree(context: MergeContext): Promise<string> {
  return writeWorkTree(context, path.join(recordFolder(context), 'latest-index'))
}

/** Puts what a rollback discards in a loose commit. */
async function commitDiscarded(context: MergeContext): Promise<string | undefined> {
  const tree = await writeLatestTree(context)
  if (tree === (await findId(context.git, 'HEAD^{tree}'))) return undefined
  return (await commitSnapshot(context.git, tree, 'HEAD')).slice(0, 12)
}

/** Makes these files, as they are now or as `edits` has them, part of what a rollback restores. */
async function saveKeptFiles(
  context: MergeContext,
  record: MergeRecord,
  kept: readonly string[],
  edits: readonly LaterEdit[],
): Promise<MergeRecord> {
  const files = [...record.files]
  const places = new Map(files.map((file, place) => [file.path, place]))
  for (const name of kept) {
    const place = places.get(name) ?? files.length
    const copy = locateCopy(context, place)
    const content = edits.find((edit) => edit.path === name)?.content
    if (content) await writeAtomically(copy, content, { mode: (await stat(copy)).mode })
    else files[place] = await saveCopy(context.top, name, copy)
  }
  return { ...record, files }
}

/** Restores the branch, the index and the files, and keeps later work. It can be repeated after a crash. */
async function rollBack(
  context: MergeContext,
  begun: MergeRecord,
  later: LaterWork,
  edits: readonly LaterEdit[],
): Promise<void> {
  const { top, git } = context
  const folder = recordFolder(context)
  const record = await saveKeptFiles(context, begun, later.kept, edits)
  await writeRecord(context, { ...record, conflicts: null, start: undefined, later: undefined })
  await restoreOriginals(context, record)
  if (record.result) await restoreSubmodules(context, record.submodules ?? [])

  if (await readStateFile(context, 'rebase-merge/onto')) await quitRebase(git, record.branch)
  // A reset deletes what is staged, and someone may have staged a file that used to be ignored.
  await untrackFiles(git, (await listTracked(git)).filter(matchesAny(record.ignored)))
  await resetTo(git, 'hard', record.head)

  for (const file of record.files) if (!file.existed) await removeFile(top, file.path)
  for (const file of await listNewFiles(context, record))
    if (later.lost.includes(file)) await removeFile(top, file)
  const paths = record.files.map((file) => path.join(top, file.path))
  await whileMarked(context.services.storage, paths, async () => {
    for (const [place, file] of record.files.entries())
      if (file.existed) await restoreCopy(top, file.path, locateCopy(context, place))
  })

  await restoreIndex(context, path.join(folder, 'index'))
  await refreshIndex(git)
  await dropRollback(context)
}

/** The files that were changed since the merge began, other than by the merge or to resolve its conflicts. */
export async function findLaterWork(context: MergeContext, record: MergeRecord): Promise<LaterWork> {
  const { start, later = { kept: [], lost: [] } } = record
  const stop = record.stop ?? record.result
  // Git may have collected either tree. Then all that the merge might have written counts as written.
  const hasTree = async (name: string): Promise<boolean> => !!(await findId(context.git, `${name}^{tree}`))
  const isKnown = start && stop && (await hasTree(start)) && (await hasTree(stop))
  const written = new Set(
    isKnown ? await listDifferingFiles(context.git, start, stop) : record.files.map((one) => one.path),
  )
  for (const file of later.kept) written.delete(file)
  const conflicts = new Set(record.conflicts?.map((conflict) => conflict.path))
  const folders = new Set([...written].flatMap(foldersAbove))
  const isApart = (file: string): boolean =>
    !conflicts.has(file) &&
    !later.lost.includes(file) &&
    !folders.has(file) &&
    ![file, ...foldersAbove(file)].some((name) => written.has(name))

  const wasIgnored = matchesAny(record.ignored)
  const latest = await writeLatestTree(context)
  let changed = (await listDifferingFiles(context.git, isKnown ? stop : 'HEAD', latest)).filter(
    (file) => !conflicts.has(file) && !wasIgnored(file),
  )
  // A merge that was cut short has left each file as it began or as it was planned.
  for (const tree of isKnown ? [] : (record.planned ?? [])) {
    const others = new Set((await unlessGitFails(listDifferingFiles(context.git, tree, latest))) ?? changed)
    changed = changed.filter((file) => others.has(file))
  }
  const all = [...new Set([...later.kept, ...later.lost, ...changed])]
  return { kept: all.filter(isApart), lost: all.filter((file) => !isApart(file)) }
}

async function readPlainFile(file: string): Promise<Buffer | null> {
  return (await unlessMissing(lstat(file)))?.isFile() ? readFile(file) : null
}

/** `merged` is the tree that the merge left on disk. `null` where a file and a folder want the same path. */
async function separateEdit(
  context: MergeContext,
  record: MergeRecord,
  merged: string,
  name: string,
): Promise<LaterEdit | null> {
  const earlier = record.files.flatMap((file) => (file.existed ? file.path : []))
  const above = foldersAbove(name)
  if (earlier.some((file) => above.includes(file) || file.startsWith(`${name}/`))) return null

  const place = record.files.findIndex((file) => file.path === name)
  const [written, before, now] = await Promise.all([
    unlessGitFails(readAsCheckedOut(unattended(context), merged, name)),
    readPlainFile(locateCopy(context, place)),
    readPlainFile(path.join(context.top, name)),
  ])
  const result = written && before && now && (await mergeFavouringTheirs(written, before, now))
  return { path: name, content: result?.content, hasConflict: result?.hasConflict ?? true }
}

/** Takes the merge's changes out of the files that were changed again after it wrote them. */
async function separateEdits(
  context: MergeContext,
  record: MergeRecord,
  files: readonly string[],
): Promise<LaterEdit[]> {
  const merged = record.start && (record.stop ?? record.result)
  // What was changed at an earlier stop of a rebase is in its commits by now.
  const recent = files.filter((file) => !record.later?.lost.includes(file))
  if (!merged) return []
  const edits = await mapConcurrently(recent, (file) => separateEdit(context, record, merged, file))
  return edits.filter((edit) => edit !== null)
}

function keepEdited({ kept, lost }: LaterWork, edits: readonly LaterEdit[]): LaterWork {
  const edited = edits.map((edit) => edit.path)
  return { kept: [...kept, ...edited], lost: lost.filter((file) => !edited.includes(file)) }
}

/** Changes nothing while the abort would lose later work in a file that `discard` does not name. */
export async function abortMerge(
  context: MergeContext,
  record: MergeRecord,
  discard: readonly string[],
): Promise<MergeOutcome> {
  const found = await findLaterWork(context, record)
  const edits = (await separateEdits(context, record, found.lost)).filter((edit) => !edit.hasConflict)
  const later = keepEdited(found, edits)
  if (later.lost.some((file) => !discard.includes(file))) return { kind: 'would-discard', files: later.lost }
  const setAside = await commitDiscarded(context)
  await rollBack(context, record, later, edits)
  return { kind: 'aborted', setAside, files: later.kept }
}

/** Rolls back after a failure or a stop. Where later work and the merge touch the same lines, the later work stays. */
export async function undoFailedMerge(
  context: MergeContext,
  record: MergeRecord,
): Promise<Pick<MergeOutcome, 'files' | 'setAside'>> {
  const found = await findLaterWork(context, record)
  const edits = await separateEdits(context, record, found.lost)
  const later = keepEdited(found, edits)
  // Not all later work can stay, so the merge is left as interrupted, and the dialog asks.
  if (later.lost.length > 0 && record.result) return {}
  // Before there is a result, these are the files that git had half written.
  const setAside = later.lost.length > 0 ? await commitDiscarded(context) : undefined
  // A new file may be the check's output, which the next attempt must not commit unasked.
  const earlier = new Set(record.files.flatMap((file) => (file.existed ? file.path : [])))
  const fresh = later.kept.filter((file) => !earlier.has(file))
  if (fresh.length > 0) await context.setLeftOut([...(await listLeftOut(context)), ...fresh])
  await rollBack(context, record, later, edits)
  return { files: later.kept.length > 0 ? later.kept : undefined, setAside }
}
