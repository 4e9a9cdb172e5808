import { lstat, readFile } from 'node:fs/promises'
import path from 'node:path'
import type { MergeOutcome } from '#contract/merging'
import { listDifferingFiles } from '../git/diff'
import { unlessGitFails } from '../git/git'
import { readAsCheckedOut } from '../git/objects'
import { findId } from '../git/rev-parse'
import { mapConcurrently } from '../system/concurrency'
import { unlessMissing } from '../system/errors'
import { foldersAbove } from '../system/fs/paths'
import { mergeFavouringTheirs } from '../undo/merge'
import { type MergeContext, unattended } from './merge-context'
import { type LaterEdit, type LaterWork, locateCopy, type MergeRecord } from './record'
import { commitDiscarded, matchesAny, rollBack, writeLatestTree } from './rollback'
import { listLeftOut } from './uncommitted-work'

/** The files that were changed since the merge began, other than by the merge or to resolve its conflicts. */
export async function findLaterWork(context: MergeContext, record: MergeRecord): Promise<LaterWork> {
  const { start, later = { kept: [], lost: [] } } = record
  const stop = record.stop ?? record.result
  // Git may have collected either tree. Then all that the merge might have written counts as written.
  const isKnown =
    start &&
    stop &&
    (await findId(context.git, `${start}^{tree}`)) &&
    (await findId(context.git, `${stop}^{tree}`))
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
  return (await mapConcurrently(recent, (file) => separateEdit(context, record, merged, file))).flatMap(
    (edit) => edit ?? [],
  )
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
  const aside = await commitDiscarded(context)
  await rollBack(context, record, later, edits)
  return { kind: 'aborted', setAside: aside, files: later.kept }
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
  const aside = later.lost.length > 0 ? await commitDiscarded(context) : undefined
  // A new file may be the check's output, which the next attempt must not commit unasked.
  const earlier = new Set(record.files.flatMap((file) => (file.existed ? file.path : [])))
  const fresh = later.kept.filter((file) => !earlier.has(file))
  if (fresh.length > 0) await context.setLeftOut([...(await listLeftOut(context)), ...fresh])
  await rollBack(context, record, later, edits)
  return { files: later.kept.length > 0 ? later.kept : undefined, setAside: aside }
}
