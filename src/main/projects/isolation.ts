import type { Isolation } from '../sessions/dependencies'
import { logError } from '../system/log'
import type { Projects } from './projects'

/** Makes a worktree of the folder `source` for a subagent, and opens it as a project. */
export async function isolate(projects: Projects, source: string, task: string): Promise<Isolation> {
  if (!projects.isTrusted(source)) throw new Error('a worktree needs a trusted folder.')
  const worktrees = projects.getWorktrees(source)
  const worktree = await worktrees.create({ source, task })
  const { root } = worktree

  const release: Isolation['release'] = async (hasChanges) => {
    try {
      const { unmerged, saved } = await worktrees.previewArchive(root)
      if (hasChanges || unmerged > 0) return worktree
      if (!projects.roots.includes(root)) await worktrees.archive(root)
      else if ((await projects.getSessions(root).list()).length > 0) return worktree
      else await projects.whileClosed(root, () => worktrees.archive(root))
      // The archive stays if it holds files that something else has put there.
      const archive = (await projects.listWorktrees(source)).archives.find((one) => one.root === root)
      if (archive && saved.length === 0) await worktrees.deleteArchive(archive.id)
      return null
    } catch (error) {
      logError("remove a subagent's worktree", error)
      return worktree
    }
  }

  try {
    return { project: await projects.open(root), release }
  } catch (error) {
    await projects.close(root)
    await release(false)
    throw error
  }
}
