import { rename, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { idOf } from '../git/comparisons'
import { inScratch } from '../worktrees/files'
import type { Checkout } from './checkout'
import type { MergePlan } from './plan'
import { runProgram } from './program'
import type { Run, Site } from './merge-context'
import { stageWork } from './staging'
import { copyIndex } from './trial-store'

export async function putIndexBack({ gitDirectory }: Checkout, copy: string): Promise<void> {
  const index = path.join(gitDirectory, 'index')
  await copyIndex(copy, `${index}.coppice`)
  await rename(`${index}.coppice`, index)
}

/** By the user, and signed where their settings say so, which `commit-tree` does not look up itself. */
export async function makeCommit(
  { git }: Site,
  tree: string,
  parents: string[],
  message: string,
): Promise<string> {
  const signs = await git(['config', '--type=bool', '--default=false', 'commit.gpgSign'])
  const options = [...(signs.trim() === 'true' ? ['-S'] : []), ...parents.flatMap((id) => ['-p', id])]
  return (await git(['commit-tree', ...options, tree], { input: `${message.trim()}\n` })).trim()
}

export type CommitFailure = { kind: 'moved' } | { kind: 'commit-failed' | 'stopped'; output: string }

/**
 * Commits all uncommitted work with the user's hooks, and gives the new HEAD. A failure stages nothing.
 * Where a hook changes what is committed, the commit stays but is not what was previewed.
 */
export function commitWork(
  site: Site,
  run: Run,
  plan: MergePlan,
  message: string,
): Promise<string | CommitFailure> {
  const { git } = site
  return inScratch(async (scratch) => {
    const [index, messageFile] = [path.join(scratch, 'index'), path.join(scratch, 'message')]
    await copyIndex(path.join(site.gitDirectory, 'index'), index)
    await writeFile(messageFile, message)
    // With nothing to commit, this still drops what is staged and no longer on disk.
    await stageWork(site, ['add', '--all'])
    if (plan.uncommitted.length === 0) return plan.head

    const args = ['commit', '--quiet', '--cleanup=whitespace', `--file=${messageFile}`]
    const { output } = await runProgram(site, run, 'commit', { file: 'git', args })
    const head = await idOf(git, 'HEAD')
    if (!head || head === plan.head) {
      await putIndexBack(site, index)
      return { kind: run.signal.aborted ? 'stopped' : 'commit-failed', output }
    }
    const isAsPreviewed =
      (await idOf(git, 'HEAD^{tree}')) === plan.tree && (await idOf(git, 'HEAD^')) === plan.head
    return isAsPreviewed ? head : { kind: 'moved' }
  })
}
