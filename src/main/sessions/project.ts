import { realpath, stat } from 'node:fs/promises'
import { z } from 'zod'
import { messageOf, Refusal } from '#contract/problems'
import { currentBranch } from '../git/head'
import { type Git, gitIn } from '../git/run'
import { ProjectReview } from '../review/project-review'
import { unlessMissing } from '../system/errors'
import { FileIndex } from '../workspace/file-index'
import { WorkspaceSearch } from '../workspace/search'
import { ChangeTracker } from '../workspace/tracking/tracker'
import type { Services } from './services'

/** What the command line sets for a project's sessions. None of it is stored. */
export const runOptionsSchema = z.object({
  trust: z.boolean().optional(),
  allowedTools: z.array(z.string()).optional(),
  maxTurns: z.number().int().positive().optional(),
})
export type RunOptions = z.infer<typeof runOptionsSchema>

/** The real path of a folder, which is what identifies a project. */
export async function projectRoot(folder: string): Promise<string> {
  const root = await unlessMissing(realpath(folder)).catch((error: unknown) => {
    throw new Refusal('internal', messageOf(error))
  })
  if (!root) throw new Refusal('folder-missing', folder)
  if (!(await stat(root)).isDirectory()) throw new Refusal('not-a-folder', folder)
  return root
}

/** An open folder, and what its sessions share. */
export class Project {
  readonly root: string
  readonly search: WorkspaceSearch
  readonly files: FileIndex
  readonly tracker: ChangeTracker
  readonly review: ProjectReview
  readonly #git: Git
  trusted = false
  options: RunOptions = {}

  constructor(root: string, services: Services) {
    const { environment } = services
    this.root = root
    this.search = new WorkspaceSearch(root, environment)
    this.files = new FileIndex(this.search)
    this.tracker = new ChangeTracker({ ...services, root })
    this.review = new ProjectReview({ ...services, root })
    this.#git = gitIn(root, environment)
  }

  /** `null` until the folder is trusted: its configuration can make git run any program. */
  get git(): Git | null {
    return this.trusted ? this.#git : null
  }

  branch(): Promise<string | null> {
    return currentBranch(this.root, this.git)
  }
}
