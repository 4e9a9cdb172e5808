import type { SessionSummary } from '#contract/events'
import type { Launch } from '#contract/launch'
import type { ImagePart } from '#contract/messages'
import { CommandError } from '#contract/errors'
import type { BlobStore } from '../system/storage/blobs'
import { admitImageFile } from '../system/images/images'
import type { Projects } from './projects'

export async function launchImages({ images = [] }: Launch, blobs: BlobStore): Promise<ImagePart[]> {
  const parts: ImagePart[] = []
  for (const file of images) parts.push(await admitImageFile(file, blobs))
  return parts
}

async function sessionIn(
  projects: Projects,
  root: string,
  wanted: true | string,
): Promise<SessionSummary | undefined> {
  const used = (await projects.sessionsOf(root).list()).filter((summary) => summary.title !== '')
  if (wanted === true) return used[0]
  return used.find(({ id }) => id === wanted) ?? used.find(({ title }) => title === wanted)
}

/** A session that is named is looked for in the project's other worktrees too, unless one was named. */
async function resumed(
  projects: Projects,
  root: string,
  wanted: true | string,
  anywhere: boolean,
): Promise<SessionSummary> {
  let found = await sessionIn(projects, root, wanted)
  if (!found && anywhere && wanted !== true && projects.isTrusted(root)) {
    for (const worktree of (await projects.listWorktrees(root)).worktrees) {
      if (!worktree.isMissing && projects.isTrusted(worktree.root))
        found ??= await sessionIn(projects, worktree.root, wanted)
    }
  }
  if (!found) throw new CommandError('session-missing', wanted === true ? root : wanted)
  return found
}

/** The session that a launch names: a new one, an earlier one, or a copy of that. */
export async function launchSession(
  projects: Projects,
  folder: string,
  { resume, fork, model, effort, worktree, options }: Launch,
): Promise<{ root: string; sessionId: string }> {
  const start = worktree ? (await projects.worktreesOf(folder).ensure(folder, worktree)).root : folder
  if (worktree) await projects.open(start)
  const chosen =
    resume === undefined
      ? projects.sessionsOf(start).create()
      : await resumed(projects, start, resume, !worktree)
  const { root } = chosen
  const at = { root, sessionId: fork ? (await projects.sessionsOf(root).fork(chosen.id)).id : chosen.id }
  if (model) await projects.inSession(at, ({ recorder }) => recorder.record({ type: 'model', model }))
  if (effort !== undefined)
    await projects.inSession(at, ({ recorder }) => recorder.record({ type: 'effort', effort }))
  // The flag beats what was last picked in that session.
  if (options.permissionMode) await projects.inSession(at, ({ permissions }) => permissions.setMode(null))
  return at
}
