import type { MergeOutcome } from '#contract/merging'
import { fieldsOf, idOf } from '../git/comparisons'
import { foldersAbove } from '../system/fs/paths'
import { mapConcurrently } from '../system/concurrency'
import { type LaterEdit, separateEdit } from './later-edits'
import type { LaterWork, MergeRecord } from './record'
import type { Site } from './merge-context'
import { filesLeftOut } from './staging'
import { goBack, isAmong, latestTree, setAside } from './rollback'

export async function differing({ git }: Site, from: string, to: string): Promise<string[]> {
  const options = ['-r', '-z', '--name-only', '--no-renames', '--ignore-submodules']
  return fieldsOf(await git(['diff-tree', ...options, from, to]))
}

/** The files that were changed since the merge began, other than by the merge or to resolve its conflicts. */
export async function laterWork(site: Site, record: MergeRecord): Promise<LaterWork> {
  const { start, later = { kept: [], lost: [] } } = record
  const stop = record.stop ?? record.result
  // Git may have collected either tree. Then all that the merge might have written counts as written.
  const isKnown =
    start && stop && (await idOf(site.git, `${start}^{tree}`)) && (await idOf(site.git, `${stop}^{tree}`))
  const written = new Set(isKnown ? await differing(site, start, stop) : record.files.map((one) => one.path))
  for (const file of later.kept) written.delete(file)
  const conflicts = new Set(record.conflicts?.map((conflict) => conflict.path))
  const folders = new Set([...written].flatMap(foldersAbove))
  const isApart = (file: string): boolean =>
    !conflicts.has(file) &&
    !later.lost.includes(file) &&
    !folders.has(file) &&
    ![file, ...foldersAbove(file)].some((name) => written.has(name))

  const wasIgnored = isAmong(record.ignored)
  const latest = await latestTree(site)
  let changed = (await differing(site, isKnown ? stop : 'HEAD', latest)).filter(
    (file) => !conflicts.has(file) && !wasIgnored(file),
  )
  // A merge that was cut short has left each file as it began or as it was planned.
  for (const tree of isKnown ? [] : (record.planned ?? [])) {
    const others = new Set(await differing(site, tree, latest).catch(() => changed))
    changed = changed.filter((file) => others.has(file))
  }
  const all = [...new Set([...later.kept, ...later.lost, ...changed])]
  return { kept: all.filter(isApart), lost: all.filter((file) => !isApart(file)) }
}

/** Takes the merge's changes out of the files that were changed again after it wrote them. */
async function laterEdits(site: Site, record: MergeRecord, files: readonly string[]): Promise<LaterEdit[]> {
  const merged = record.start && (record.stop ?? record.result)
  // What was changed at an earlier stop of a rebase is in its commits by now.
  const recent = files.filter((file) => !record.later?.lost.includes(file))
  if (!merged) return []
  return (await mapConcurrently(recent, (file) => separateEdit(site, record, merged, file))).flatMap(
    (edit) => edit ?? [],
  )
}

function keeping({ kept, lost }: LaterWork, edits: readonly LaterEdit[]): LaterWork {
  const edited = edits.map((edit) => edit.path)
  return { kept: [...kept, ...edited], lost: lost.filter((file) => !edited.includes(file)) }
}

/** Changes nothing while it would lose later work in a file that `discard` does not name. */
export async function abort(
  site: Site,
  record: MergeRecord,
  discard: readonly string[],
): Promise<MergeOutcome> {
  const found = await laterWork(site, record)
  const edits = (await laterEdits(site, record, found.lost)).filter((edit) => !edit.hasClash)
  const later = keeping(found, edits)
  if (later.lost.some((file) => !discard.includes(file))) return { kind: 'would-discard', files: later.lost }
  const aside = await setAside(site)
  await goBack(site, record, later, edits)
  return { kind: 'aborted', setAside: aside, files: later.kept }
}

/** After a failure or a stop. Where later work and the merge touch the same lines, the later work stays. */
export async function takeMergeOut(
  site: Site,
  record: MergeRecord,
): Promise<Pick<MergeOutcome, 'files' | 'setAside'>> {
  const found = await laterWork(site, record)
  const edits = await laterEdits(site, record, found.lost)
  const later = keeping(found, edits)
  // Not all of it can stay, so the merge is left as interrupted, and the dialog asks.
  if (later.lost.length > 0 && record.result) return {}
  // Before there is a result, these are the files that git had half written.
  const aside = later.lost.length > 0 ? await setAside(site) : undefined
  // A new file may be the check's output, which the next attempt must not commit unasked.
  const earlier = new Set(record.files.flatMap((file) => (file.existed ? file.path : [])))
  const fresh = later.kept.filter((file) => !earlier.has(file))
  if (fresh.length > 0) await site.setLeftOut([...(await filesLeftOut(site)), ...fresh])
  await goBack(site, record, later, edits)
  return { files: later.kept.length > 0 ? later.kept : undefined, setAside: aside }
}
