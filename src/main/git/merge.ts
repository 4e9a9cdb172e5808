// Commands that combine commits, or move a checkout to another commit.
import type { Git } from './git'
import { deleteRef } from './refs'
import { readRecords, runGit, withSettings } from './runner'

/** A remembered resolution would go in unseen, and a clean-up could collect what an abort needs. */
const PLAIN = withSettings('rerere.enabled=false', 'gc.auto=0', 'submodule.recurse=false')

export interface TreeMerge {
  /** With conflicts, it holds their markers. */
  tree: string
  conflicts: string[]
}

/** Merges two commits without a checkout. It writes objects. */
export async function mergeTrees(git: Git, one: string, other: string): Promise<TreeMerge> {
  const args = ['merge-tree', '--write-tree', '-z', '--name-only', '--no-messages', one, other]
  const [tree = '', ...conflicts] = await readRecords(git, args, { expected: [1] })
  return { tree, conflicts }
}

/** Merges into the checkout without committing. Like the next three, it fails where it stops at conflicts. */
export async function startMerge(git: Git, commit: string): Promise<void> {
  await runGit(git, [...PLAIN, 'merge', '--no-ff', '--no-commit', '--no-squash', '--no-autostash', commit])
}

export async function commitMerge(git: Git, message: string): Promise<void> {
  await runGit(git, [...PLAIN, 'commit', `--message=${message}`])
}

export async function startRebase(git: Git, onto: string): Promise<void> {
  const options = ['--merge', '--no-autostash', '--no-autosquash', '--no-update-refs', '--no-fork-point']
  await runGit(git, [...PLAIN, 'rebase', ...options, onto])
}

export async function continueRebase(git: Git): Promise<void> {
  await runGit(git, [...PLAIN, 'rebase', '--continue'])
}

export async function abortRebase(git: Git): Promise<void> {
  await runGit(git, [...PLAIN, 'rebase', '--abort'])
}

/** Ends a rebase with HEAD on `ref`, if there is one, and leaves the files alone. */
export async function quitRebase(git: Git, ref: string | null): Promise<void> {
  if (ref) await runGit(git, ['symbolic-ref', 'HEAD', ref])
  await deleteRef(git, 'REBASE_HEAD')
  // Last, because after a crash the rebase's folder is what shows that the merge is not over.
  await runGit(git, ['rebase', '--quit'])
}

/** Fails, and changes nothing, where it would overwrite an uncommitted or ignored file. */
export async function fastForward(git: Git, commit: string): Promise<void> {
  const guards = ['--ff-only', '--no-overwrite-ignore', '--no-autostash', '--no-squash', '--commit']
  await runGit(git, [...withSettings('submodule.recurse=false'), 'merge', '--quiet', ...guards, commit])
}

/** With `keep`, git refuses to overwrite uncommitted changes. */
export async function resetTo(git: Git, mode: 'keep' | 'hard', commit: string): Promise<void> {
  await runGit(git, ['reset', '--quiet', `--${mode}`, '--no-recurse-submodules', commit])
}

/** Checks out the branch, or else detaches HEAD at the commit. It overwrites no uncommitted or ignored file. */
export async function checkOut(git: Git, commit: string, branch?: string | null): Promise<void> {
  const target = branch ? [branch, '--'] : ['--detach', commit]
  await runGit(git, ['checkout', '--quiet', '--no-recurse-submodules', '--no-overwrite-ignore', ...target])
}
