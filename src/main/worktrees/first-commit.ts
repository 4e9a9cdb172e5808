import { appendFile, mkdir } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { commitFirstFiles, hasIdentity, initRepository } from '../git/commit'
import { inFolder, withScratchFolder, withVariables } from '../git/git'
import { findHeadCommit } from '../git/log'
import { listUntrackedFiles } from '../git/ls-files'
import { foldersUpToRepository } from '../git/repository'
import { locateGitFile } from '../git/rev-parse'
import type { WorktreeServices } from './repository'

/** Keys and installed packages, which stay out whatever `.gitignore` says. */
const LEFT_OUT = ['.env*', 'node_modules/', '.venv/', '__pycache__/', '**/.costrict/settings.local.json']

const NO_IDENTITY =
  'Git does not know who you are. Run git config --global user.name "Your Name" and ' +
  'git config --global user.email you@example.com, then try again.'

/** The files of a first commit, relative to the project folder, which stays unchanged. Nested repositories stay out. */
export function listFirstFiles({ origin, git }: WorktreeServices): Promise<string[]> {
  return withScratchFolder(async (scratch) => {
    const isRepository = (await foldersUpToRepository(origin)) !== null
    if (!isRepository) await initRepository(inFolder(git, scratch))
    const borrowed = { GIT_DIR: path.join(scratch, '.git'), GIT_WORK_TREE: origin }
    const variables = { GIT_INDEX_FILE: path.join(scratch, 'index'), ...(isRepository ? {} : borrowed) }
    return listUntrackedFiles(withVariables(git, variables), LEFT_OUT)
  })
}

export async function makeFirstCommit(services: WorktreeServices): Promise<void> {
  const { origin, git } = services
  const isRepository = (await foldersUpToRepository(origin)) !== null
  if (isRepository && (await findHeadCommit(git))) return
  if (!isRepository) await initRepository(git)
  if (!(await hasIdentity(git))) throw new CommandError('git-failed', NO_IDENTITY)
  await commitFirstFiles(git, await listFirstFiles(services))

  // Ignoring them keeps them out of later commits too, and gets `.env` copied to worktrees.
  const exclude = await locateGitFile(git, 'info/exclude')
  await mkdir(path.dirname(exclude), { recursive: true })
  await appendFile(exclude, `\n# Left out of the first commit by Coppice\n${LEFT_OUT.join('\n')}\n`)
}
