import path from 'node:path'
import { foldersUpToRepository } from '../git/repository'
import type { Checkouts } from '../settings/places'
import type { Settings } from '../settings/settings'
import type { DefinitionFolder, DefinitionKind } from './definition-files'
import type { Plugin } from './plugins/plugin'

const KINDS: DefinitionKind[] = ['skills', 'commands', 'agents']
const FAMILIES = ['.costrict', '.claude']

export interface FolderOptions extends Checkouts {
  userHome: string
  settings: Settings
  plugins: readonly Plugin[]
  /** Subfolders with definitions of their own, in which files have been touched. */
  nested: readonly string[]
}

function foldersIn(home: string, scope: DefinitionFolder['scope']): DefinitionFolder[] {
  return KINDS.map((kind) => ({ kind, scope, path: path.join(home, kind) }))
}

/** `.agents/skills` is where other clients keep skills. */
function foldersUnder(
  folder: string,
  homes: readonly string[],
  scope: DefinitionFolder['scope'],
): DefinitionFolder[] {
  const shared = { kind: 'skills' as const, scope, path: path.join(folder, '.agents', 'skills') }
  return [...homes.flatMap((home) => foldersIn(home, scope)), shared]
}

/** The organisation's, the user's, the project's from the nearest outwards, and the plugins'. */
export async function definitionFolders(options: FolderOptions): Promise<DefinitionFolder[]> {
  const { root, origin, userHome, settings, plugins, nested } = options
  const { policyFolders, homes } = settings.instructions
  const own = (await foldersUpToRepository(root)) ?? [root]
  // Git does not carry an untracked definition into a worktree.
  const projects = [...nested, ...own, origin, ...settings.folders.map(({ path }) => path)]
  const families = (folder: string): string[] => FAMILIES.map((family) => path.join(folder, family))
  return [
    ...policyFolders
      .flatMap((folder) => [folder, ...families(folder)])
      .flatMap((home) => foldersIn(home, 'managed')),
    ...foldersUnder(userHome, homes, 'user'),
    ...[...new Set(projects)]
      .filter((folder) => folder !== userHome)
      .flatMap((folder) => foldersUnder(folder, families(folder), 'project')),
    ...plugins.flatMap((plugin) =>
      KINDS.flatMap((kind) =>
        plugin[kind].map((path) => ({ kind, path, scope: 'plugin' as const, plugin: plugin.name })),
      ),
    ),
  ]
}
