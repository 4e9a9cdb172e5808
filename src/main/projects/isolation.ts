import type { Worktree } from '#contract/worktrees'
import type { Project } from './project'
import type { Projects } from './projects'

/** A worktree that a subagent has to itself. */
export interface Isolation {
  project: Project
  /** Removes it if it holds no work, and otherwise gives it. */
  release(hasChanges: boolean): Promise<Worktree | null>
}

export async function isolate(
  projects: Projects,
  { root: source, trusted }: Project,
  task: string,
): Promise<Isolation> {
  if (!trusted) throw new Error('a worktree needs a trusted folder.')
  const worktree = await projects.worktreesOf(source).create({ source, task })
  const { root } = worktree
  return {
    project: await projects.open(root),
    async release(hasChanges) {
      try {
        const { unmerged, saved } = await projects.worktreesOf(root).previewArchive(root)
        if (hasChanges || unmerged > 0 || (await projects.sessionsOf(root).list()).length > 0) return worktree
        await projects.whileClosed(root, (worktrees) => worktrees.archive(root))
        // With files of any other origin, the archive stays.
        const archive = (await projects.listWorktrees(source)).archives.find((one) => one.root === root)
        if (archive && saved.length === 0) await projects.worktreesOf(source).deleteArchive(archive.id)
        return null
      } catch {
        return worktree
      }
    },
  }
}
