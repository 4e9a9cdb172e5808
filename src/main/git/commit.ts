import { writeFile } from 'node:fs/promises'
import path from 'node:path'
import type { CommitOutcome } from '#contract/review'
import { listFilesInLastCommit, listStagedFiles } from './diff'
import {
  type Git,
  type ProgramResult,
  type StartProgram,
  unlessGitFails,
  withEmptyIndex,
  withScratchFolder,
  withVariables,
} from './git'
import { findHeadCommit } from './log'
import { listUntrackedFiles } from './ls-files'
import { joinRecords, readLine, runGit, runWithHooks } from './runner'
import { markIntended, stageFiles, toPathspec, unstage, untrackFiles } from './staging'

/** The same files always give the same commit, and the user needs no identity for it. */
const FIXED_IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Coppice'],
    [`GIT_${role}_EMAIL`, 'coppice@localhost'],
    [`GIT_${role}_DATE`, '4000000000 +0000'],
  ]),
)

export async function initRepository(git: Git): Promise<void> {
  await runGit(git, ['init', '--quiet'])
}

/** An identity can depend on where the repository is, so ask inside one. */
export async function hasIdentity(git: Git): Promise<boolean> {
  return (await readLine(git, ['var', 'GIT_AUTHOR_IDENT'], { expected: [128] })) !== ''
}

/** Commits only these files. A failure stages nothing, and a key that is staged already is not committed. */
export async function commitFirstFiles(git: Git, paths: readonly string[]): Promise<void> {
  await withEmptyIndex(git, async (own) => {
    await stageFiles(own, paths)
    await runGit(own, ['commit', '--quiet', '--allow-empty', '--message=First commit'])
  })
  await unstage(git, ['.'])
}

/** A commit by the user, on no branch. `commit-tree` does not look up by itself whether to sign. */
export async function commitTree(
  git: Git,
  tree: string,
  parents: string[],
  message: string,
): Promise<string> {
  const signs = await readLine(git, ['config', '--type=bool', '--default=false', 'commit.gpgSign'])
  const options = [...(signs === 'true' ? ['-S'] : []), ...parents.flatMap((id) => ['-p', id])]
  return readLine(git, ['commit-tree', ...options, tree], { input: `${message.trim()}\n` })
}

/** An unsigned commit by Coppice, on no branch, that stands for uncommitted work. */
export function commitSnapshot(git: Git, tree: string, ...parents: string[]): Promise<string> {
  const options = parents.flatMap((id) => ['-p', id])
  const args = ['commit-tree', '--no-gpg-sign', ...options, '-m', 'Uncommitted work', tree]
  return readLine(withVariables(git, FIXED_IDENTITY), args)
}

/** Commits with the user's hooks: what is staged, or only `paths` as they are on disk. */
export function commitWithHooks(
  git: Git,
  message: string,
  start: StartProgram,
  paths?: readonly string[],
): Promise<ProgramResult> {
  return withScratchFolder(async (scratch) => {
    const [messageFile, pathsFile] = [path.join(scratch, 'message'), path.join(scratch, 'paths')]
    await writeFile(messageFile, message)
    // Not `--literal-pathspecs`, which the hooks' own git commands would inherit.
    if (paths) await writeFile(pathsFile, joinRecords(paths.map(toPathspec)))
    const options = paths
      ? ['--only', `--pathspec-from-file=${pathsFile}`, '--pathspec-file-nul']
      : ['--quiet']
    return runWithHooks(git, ['commit', '--cleanup=whitespace', `--file=${messageFile}`, ...options], start)
  })
}

/** Commits the files as they are on disk. What else is staged stays staged, and a failure stages nothing. */
export async function commitOnly(
  git: Git,
  paths: readonly string[],
  message: string,
  start: StartProgram,
): Promise<CommitOutcome> {
  const untracked = new Set(await listUntrackedFiles(git))
  const newFiles = paths.filter((file) => untracked.has(file))
  const staged = new Set(await listStagedFiles(git))
  const headBefore = await findHeadCommit(git)
  // `--only` takes no file that is not in the index.
  await markIntended(git, newFiles)
  let isCommitted = false
  try {
    const { ending, code, output } = await commitWithHooks(git, message, start, paths)
    // A commit that is stopped during its `post-commit` hook has been made.
    isCommitted = code === 0 || (ending !== 'done' && (await findHeadCommit(git)) !== headBefore)
    if (!isCommitted) return { ok: false, reason: ending === 'done' ? 'refused' : ending, output }
  } finally {
    if (!isCommitted) await untrackFiles(git, newFiles)
  }

  // Hooks stage into a temporary index, so the real one still has the files from before they ran.
  const unstaged = (await listFilesInLastCommit(git)).filter((file) => !staged.has(file))
  const stale = [...paths.map(toPathspec), ...unstaged.map((file) => `:(top,literal)${file}`)]
  // The commit is made, also where another git holds the index just now.
  await unlessGitFails(unstage(git, stale))
  return { ok: true }
}
