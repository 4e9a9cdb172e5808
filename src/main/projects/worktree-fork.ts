import { lstat } from 'node:fs/promises'
import path from 'node:path'
import type { SessionSummary } from '#contract/events'
import type { FileState } from '#contract/journal'
import { forkTitle } from '#contract/titles'
import { repositoryTop } from '../git/repository'
import { filesAt, type PastFiles } from '../history/checkpoint'
import { forkedPath, movedPath } from '../history/fork'
import type { Session } from '../sessions/session'
import { isInside, shownPath } from '../system/fs/paths'
import { logError, loggedUnlessMissing } from '../system/log'
import type { BlobStore } from '../system/storage/blobs'
import { clearPaths, type FileEntry, writeFileSet } from '../worktrees/file-set'
import type { Projects } from './projects'

/** `null` where the saved content has expired. */
async function toFileEntry(
  name: string,
  state: NonNullable<FileState>,
  blobs: BlobStore,
): Promise<FileEntry | null> {
  if (state.kind === 'folder') return { path: name, ...state }
  if (state.kind === 'link') {
    const target = await blobs.get(state.hash)
    return target && { path: name, kind: 'link', target }
  }
  const copyTo = async (target: string): Promise<void> => {
    if (!(await blobs.restoreFile(state.hash, target, state)))
      throw new Error(`The copy of ${name} is damaged.`)
  }
  return (await blobs.readSize(state.hash)) === null
    ? null
    : { path: name, kind: 'file', mode: state.mode, copyTo }
}

/** Writes the past files of the checkout at `from` into the new one at `to`. Says whether all could be written. */
export async function writePastFiles(
  { files }: PastFiles,
  from: string,
  to: string,
  blobs: BlobStore,
): Promise<boolean> {
  const unreadable = loggedUnlessMissing('look at a file in a fork')
  const cleared: string[] = []
  const entries: FileEntry[] = []
  let isComplete = true
  for (const [file, state] of files) {
    if (!isInside(from, file) || file === from) continue
    const name = shownPath(from, file)
    const entry = state && (await toFileEntry(name, state, blobs))
    if (entry) entries.push(entry)
    else if (state) isComplete = false
    // A file is replaced in one step, so the committed version stays where the saved copy is damaged.
    const isFolder = entry && (await lstat(path.join(to, name)).catch(unreadable))?.isDirectory()
    if (!state || state.kind === 'folder' || isFolder) cleared.push(name)
  }
  await clearPaths(to, cleared)

  // One at a time, so that a failure costs only one file. A folder comes after its contents, as it may be read-only.
  for (const entry of entries.sort((one, other) => other.path.length - one.path.length)) {
    await writeFileSet(to, [entry]).catch((error: unknown) => {
      logError('write a file into a fork', error)
      isComplete = false
    })
  }
  return isComplete
}

/** Copies a session into a new worktree that holds the files as they were at a message, or as they are. */
export async function forkIntoWorktree(
  projects: Projects,
  blobs: BlobStore,
  original: Session,
  messageId: string | undefined,
): Promise<{ summary: SessionSummary; isExact: boolean }> {
  const source = original.project.root
  const entries = [...original.path]
  const copied = forkedPath(entries, messageId)
  const isReply = entries.some(({ id, type }) => id === messageId && type === 'assistant')
  // After a reply, the message that follows belongs to a later moment.
  const past =
    messageId === undefined ? null : await filesAt(isReply ? copied : entries, copied.length, source, blobs)

  const worktrees = projects.getWorktrees(source)
  const here = (await worktrees.list()).worktrees.find(({ root }) => root === source)
  const checkout = (await repositoryTop(source)) ?? source
  let isExact = past?.isExact ?? true
  const { root } = await worktrees.create({
    source,
    task: original.summary.title,
    base: here?.base ?? here?.branch ?? undefined,
    ...(past
      ? {
          from: past.head,
          async prepare(top) {
            if (!(await writePastFiles(past, checkout, top, blobs))) isExact = false
          },
        }
      : { takeChanges: true }),
  })

  await projects.open(root)
  const titles = (await projects.getSessions(source).list()).map(({ title }) => title)
  const summary = await projects
    .getSessions(root)
    .adopt(
      { id: original.id, path: movedPath(copied, source, root) },
      forkTitle(original.summary.title, titles),
    )
  return { summary, isExact }
}
