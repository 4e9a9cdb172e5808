import { readdir } from 'node:fs/promises'
import type { StartChoices } from '#contract/worktrees'
import { inFolder } from '../git/git'
import { listStartingRefs } from '../git/refs'
import { foldersUpToRepository } from '../git/repository'
import { readCheckoutStatus } from '../git/status'
import type { Shell } from '../system/shell/shell'
import { SHOWN_PATHS } from './archiving'
import { relativeTo } from './files'
import { findIncluded } from './included'
import type { Repository } from './repository'
import { listSubmoduleFolders } from './submodules'

/** For each language, its lock files, of which the first that exists counts. */
const INSTALLERS: Record<string, string>[] = [
  {
    'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
    'bun.lock': 'bun install --frozen-lockfile',
    'bun.lockb': 'bun install --frozen-lockfile',
    'yarn.lock': 'yarn install',
    'package-lock.json': 'npm ci',
    'npm-shrinkwrap.json': 'npm ci',
    'deno.lock': 'deno install',
  },
  {
    'uv.lock': 'uv sync',
    'poetry.lock': 'poetry install',
    'pdm.lock': 'pdm sync',
    'Pipfile.lock': 'pipenv sync',
  },
  { 'Cargo.lock': 'cargo fetch' },
  { 'go.sum': 'go mod download' },
  { 'Gemfile.lock': 'bundle install' },
  { 'composer.lock': 'composer install' },
  { 'mix.lock': 'mix deps.get' },
]

/** From the lock files in the first of the folders that has any. Empty for none. */
async function suggestSetup(folders: readonly string[], canChain: boolean): Promise<string> {
  for (const folder of folders) {
    const names = new Set(await readdir(folder))
    const commands = INSTALLERS.flatMap(
      (installers) => Object.entries(installers).find(([name]) => names.has(name))?.[1] ?? [],
    )
    if (commands.length === 0) continue
    // A package of a monorepo is installed from where the lock file is.
    const up = folders.indexOf(folder)
    return [...(up > 0 ? [`cd ${'../'.repeat(up).slice(0, -1)}`] : []), ...commands].join(
      canChain ? ' && ' : '; ',
    )
  }
  return ''
}

/** What the user can choose from for a worktree that starts from `source`. */
export async function listStartChoices(
  repository: Repository,
  source: string,
  shell: Shell,
): Promise<StartChoices> {
  const { git, records, origin } = repository
  const top = await repository.presentTop(source)
  const { changed, conflicted, untracked, ignored } = await readCheckoutStatus(inFolder(git, top))
  const included = (await findIncluded(top, source, ignored)).slice(0, SHOWN_PATHS)
  const canChain = shell.kind !== 'windows-powershell'
  const folders = (await foldersUpToRepository(source)) ?? []
  return {
    refs: await listStartingRefs(inFolder(git, top)),
    uncommitted: new Set([...changed, ...conflicted, ...untracked]).size,
    included: included.map((one) => relativeTo(source, top, one.path)),
    setup: (await records.readCommands(origin)).setup ?? (await suggestSetup(folders, canChain)),
    hasSubmodules: (await listSubmoduleFolders(git, top)).length > 0,
  }
}
