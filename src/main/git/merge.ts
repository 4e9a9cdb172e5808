// Commands that combine commits, or move a checkout to another commit.
import { type Git, type ProgramResult, type StartProgram, withEmptyIndex, withScratchFolder } from './git'
import { deleteRef } from './refs'
import { joinRecords, readLine, readRecords, runGit, runWithHooks, withSettings } from './runner'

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

/**
 * Writes those of a tree's files that have a filter, such as Git LFS, into a scratch folder. A filter that fails in
 * a real checkout leaves half of it done. What the filter downloads now, it has at hand later.
 */
export async function tryFilters(git: Git, tree: string, files: readonly string[]): Promise<void> {
  // This would download what a sparse checkout leaves out.
  if ((await readLine(git, ['config', '--type=bool', '--default=false', 'core.sparseCheckout'])) === 'true')
    return
  await withEmptyIndex(git, async (own) => {
    await runGit(own, [
      ...withSettings('core.splitIndex=false'),
      'read-tree',
      '--no-recurse-submodules',
      tree,
    ])
    const wanted = new Set(files)
    const all = await readRecords(own, ['ls-files', '-z', '--', '.', ':(exclude,attr:!filter)'])
    const input = joinRecords(all.filter((file) => wanted.has(file)))
    if (!input) return
    await withScratchFolder((scratch) =>
      runGit(own, ['checkout-index', '--force', `--prefix=${scratch}/`, '-z', '--stdin'], { input }),
    )
  })
}

/** Runs one of the user's hooks, if there is one. It needs git 2.36. */
export function runHook(git: Git, name: string, args: string[], start: StartProgram): Promise<ProgramResult> {
  return runWithHooks(git, ['hook', 'run', '--ignore-missing', name, '--', ...args], start)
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
