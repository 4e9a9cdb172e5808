import type { MergeOutcome } from '#contract/merging'
import { fieldsOf, idOf } from '../git/comparisons'
import { foldersAbove } from '../system/paths'
import type { LaterWork, MergeRecord } from './record'
import type { Site } from './site'
import { goBack, isAmong, latestTree } from './way-back'

async function differing({ git }: Site, from: string, to: string): Promise<string[]> {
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
  const changed = (await differing(site, isKnown ? stop : 'HEAD', await latestTree(site))).filter(
    (file) => !conflicts.has(file) && !wasIgnored(file),
  )
  const all = [...new Set([...later.kept, ...later.lost, ...changed])]
  return { kept: all.filter(isApart), lost: all.filter((file) => !isApart(file)) }
}

/** Changes nothing while it would lose later work in a file that `discard` does not name. */
export async function abort(
  site: Site,
  record: MergeRecord,
  discard: readonly string[],
): Promise<MergeOutcome> {
  const later = await laterWork(site, record)
  if (later.lost.some((file) => !discard.includes(file))) return { kind: 'would-discard', files: later.lost }
  return { kind: 'aborted', setAside: await goBack(site, record, later), files: later.kept }
}
