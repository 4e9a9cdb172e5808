import type { StartChoices } from '#contract/worktrees'
import { foldersUpToRepository } from '../git/repository'
import { startingRefs } from '../git/worktree-list'
import { checkoutStatus } from '../git/worktree-status'
import type { Shell } from '../system/shell/shell'
import { SHOWN_PATHS } from './archiving'
import { pathFrom } from './files'
import { findIncluded } from './included'
import type { Repository } from './repository'
import { suggestSetup } from './setup-suggestion'
import { submoduleFolders } from './submodules'

/** What the user can choose from for a worktree that starts from `source`. */
export async function startChoices(
  repository: Repository,
  source: string,
  shell: Shell,
): Promise<StartChoices> {
  const { git, records, origin } = repository
  const top = await repository.presentTop(source)
  const { changed, conflicted, untracked, ignored } = await checkoutStatus(git, top)
  const included = (await findIncluded(top, source, ignored)).slice(0, SHOWN_PATHS)
  const canChain = shell.kind !== 'windows-powershell'
  const folders = (await foldersUpToRepository(source)) ?? []
  return {
    refs: await startingRefs(git, top),
    uncommitted: new Set([...changed, ...conflicted, ...untracked]).size,
    included: included.map((one) => pathFrom(source, top, one.path)),
    setup: (await records.commandsOf(origin)).setup ?? (await suggestSetup(folders, canChain)),
    hasSubmodules: (await submoduleFolders(git, top)).length > 0,
  }
}
