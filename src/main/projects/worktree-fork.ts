import type { SessionSummary } from '#contract/events'
import type { Transition } from '#contract/journal'
import { repositoryTop } from '../git/repository'
import { filesAt, type PastFiles } from '../history/checkpoint'
import { forkedPath, movedPath } from '../history/fork'
import type { BlobStore } from '../system/storage/blobs'
import { isInside, movedInto } from '../system/fs/paths'
import { mapConcurrently } from '../system/concurrency'
import { writeTransitions } from '../undo/write'
import { readVersion } from '../system/storage/file-state'
import type { Projects } from './projects'
import type { Session } from '../sessions/session'
import { forkTitle } from '#contract/titles'

/** Says whether every file could be written. */
async function writeFiles(
  { files }: PastFiles,
  from: string,
  to: string,
  blobs: BlobStore,
): Promise<boolean> {
  const inside = [...files].filter(([file]) => isInside(from, file) && file !== from)
  const transitions = await mapConcurrently(inside, async ([file, after]): Promise<Transition | null> => {
    const target = movedInto(to, from, file)
    const now = await readVersion(target).catch(() => null)
    return now && { path: target, before: now.state, after }
  })
  const { kept } = await writeTransitions(
    transitions.flatMap((one) => (one ? [[one]] : [])),
    blobs,
  )
  return kept.length === 0 && !transitions.includes(null)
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

  const worktrees = projects.worktreesOf(source)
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
            if (!(await writeFiles(past, checkout, top, blobs))) isExact = false
          },
        }
      : { takeChanges: true }),
  })

  await projects.open(root)
  const titles = (await projects.sessionsOf(source).list()).map(({ title }) => title)
  const summary = await projects
    .sessionsOf(root)
    .adopt(
      { id: original.id, path: movedPath(copied, source, root) },
      forkTitle(original.summary.title, titles),
    )
  return { summary, isExact }
}
