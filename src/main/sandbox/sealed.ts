import path from 'node:path'
import { searchPathOf, type Environment } from '../system/shell/variables'
import { SLASH_TMP } from './scratch/scratch-space'
import { configHome } from './plan/hidden-paths'
import type { GitAccess } from './git/access'

/** Where people keep their files. */
const USER_AREAS = ['/home', '/Users', '/root', '/mnt', '/media', '/Volumes', '/srv']

/** What a sealed command does not see, and what it still needs there: its programs and git's data. */
export function sealedPaths(
  root: string,
  home: string,
  environment: Environment,
  git: Pick<GitAccess, 'repositories' | 'guarded'>,
): { hidden: string[]; exposed: string[] } {
  const beside = path.dirname(root)
  const isWide = (folder: string): boolean =>
    [home, path.join(home, '.local'), ...USER_AREAS].includes(folder)
  // A program's libraries lie beside its `bin` folder.
  const programs = searchPathOf(environment, path.delimiter)
    .filter((folder) => path.isAbsolute(folder))
    .flatMap((folder) => [folder, ...(path.basename(folder) === 'bin' ? [path.dirname(folder)] : [])])
  const repositories = git.repositories.flatMap(({ top, own, excludes }) => [
    top,
    excludes,
    // A linked worktree keeps its objects two folders up.
    ...(own ? [own.replace(/\/worktrees\/[^/]+$/, '')] : []),
  ])
  return {
    hidden: [home, ...USER_AREAS, ...(['/', SLASH_TMP, '/private/tmp'].includes(beside) ? [] : [beside])],
    exposed: [
      ...[...programs, ...repositories].filter((folder) => !isWide(folder)),
      ...git.guarded,
      path.join(home, '.gitconfig'),
      path.join(configHome(home, environment), 'git'),
    ],
  }
}
