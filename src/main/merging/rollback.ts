import { rm, stat } from 'node:fs/promises'
import path from 'node:path'
import { commitSnapshot } from '../git/commit'
import { listIndex, listTracked, listUntrackedFiles } from '../git/ls-files'
import { quitRebase, resetTo } from '../git/merge'
import { deleteRef, readHeadRef, setRef } from '../git/refs'
import { findId } from '../git/rev-parse'
import { copyIndex, refreshIndex, untrackFiles, writeTree } from '../git/staging'
import { whileMarked } from '../journal/markers'
import { mapConcurrently } from '../system/concurrency'
import { writeAtomically } from '../system/fs/atomic-write'
import { foldersAbove } from '../system/fs/paths'
import { makePrivateFolder } from '../system/fs/private-files'
import { removeFile, restoreCopy, saveCopy } from '../worktrees/file-set'
import { type MergeContext, readStateFile } from './merge-context'
import { restoreOriginals } from './originals'
import {
  type LaterEdit,
  type LaterWork,
  locateCopy,
  type MergeRecord,
  recordFile,
  recordFolder,
  writeRecord,
} from './record'
import { readPositions, restoreSubmodules } from './submodules'
import { restoreIndex, writeWorkTree } from './uncommitted-work'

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
export async function commitDiscarded(context: MergeContext): Promise<string | undefined> {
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
export async function rollBack(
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
