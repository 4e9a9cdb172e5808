import path from 'node:path'
import type { HandOver } from '#contract/together'
import { listDifferingFiles, readPatch } from '../git/diff'
import { resolveNames } from '../git/rev-parse'
import type { MergeContext } from './merge-context'
import { readCandidate, TrialMerge } from './trial-merge'
import { TrialStore } from './uncommitted-work'

const MAX_PATCH_CHARACTERS = 20_000

/** What merging the base and the other worktrees would add to a worktree, and whether the base has all of that. */
export async function readArrivingWork(
  context: MergeContext,
  others: readonly MergeContext[],
  isHiddenFromModel: (file: string) => boolean,
): Promise<Omit<HandOver, 'isUpdated'> & { isAllInBase: boolean }> {
  const store = await TrialStore.open(context.services.storage.own('trial-merges'), context)
  try {
    const { git } = store.enter(context)
    const [commit = ''] = await resolveNames(git, `refs/heads/${context.base}`)
    const trial = new TrialMerge(git, { name: context.base, commit }, () => Promise.resolve(null))
    const own = await readCandidate(store, context, context)
    const candidates = []
    for (const other of others) candidates.push(await readCandidate(store, other, other))

    const [alone, all] = [await trial.merge([own]), await trial.merge([...candidates, own])]
    const files = await listDifferingFiles(git, own.tree, all.tree)
    const hidden = files.filter((file) => isHiddenFromModel(path.join(context.top, file)))
    const patch = context.services.secrets.conceal(await readPatch(git, own.tree, all.tree, hidden))
    return {
      patch: patch.slice(0, MAX_PATCH_CHARACTERS),
      isPatchCut: patch.length > MAX_PATCH_CHARACTERS,
      isAllInBase: alone.conflicts.length === 0 && alone.tree === all.tree && all.tree !== own.tree,
    }
  } finally {
    await store.remove()
  }
}
