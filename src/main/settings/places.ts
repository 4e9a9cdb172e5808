import path from 'node:path'
import type { Scope } from '#contract/permissions'
import { isInside } from '../system/fs/paths'
import type { StoragePaths } from '../system/storage/paths'

export const LOCAL_FILE = 'settings.local.json'

/** Where some settings come from. */
export interface Place {
  scope: Exclude<Scope, 'session'>
  /** An absolute path, or the name of a flag. */
  file: string
  /** What a relative sandbox path starts from. */
  base: string
  /** `servers` is `.mcp.json`, and `language-servers` is `.lsp.json`. `checks` reads only that setting. */
  format: 'settings' | 'checks' | 'servers' | 'language-servers'
  /** For a file from elsewhere in the repository: the folders at which its rules' paths start. */
  anchors?: string[]
}

/** The folder that is worked in, and the project folder. They differ for a worktree. */
export interface Checkouts {
  root: string
  origin: string
}

/** The folder that a project's file belongs to. */
export function findCheckout({ file, anchors }: Place, { root, origin }: Checkouts): string {
  if (anchors) return path.dirname(path.dirname(file))
  return isInside(root, file) ? root : origin
}

/** The folders in which an organisation may keep its policy, CoStrict's first. */
export function policyFolders(platform: NodeJS.Platform, environment: NodeJS.ProcessEnv): string[] {
  const names = ['CoStrict', 'ClaudeCode']
  if (platform === 'darwin') return names.map((name) => `/Library/Application Support/${name}`)
  if (platform !== 'win32') return ['/etc/costrict', '/etc/claude-code']
  // The variable can only add a folder. Otherwise one line in a terminal would turn the policy off.
  const parents = new Set(['C:\\Program Files', environment.ProgramFiles || 'C:\\Program Files'])
  return [...parents].flatMap((parent) => names.map((name) => path.win32.join(parent, name)))
}

export function settingsPlace(scope: Place['scope'], file: string, base: string): Place {
  return { scope, file, base, format: 'settings' }
}

/** Whether whoever wrote the project may have written this file too. */
export function isFromProject({ scope }: Place): boolean {
  return scope === 'local' || scope === 'project'
}

/** Whether the scope outranks every file that the window can write. */
export function isImposed(scope: Scope | undefined): boolean {
  return scope === 'managed' || scope === 'flags'
}

/** The only files that get new settings. */
export function savingPlace(scope: 'local' | 'user', root: string, storage: StoragePaths): Place {
  return scope === 'local'
    ? settingsPlace(scope, path.join(root, '.costrict', LOCAL_FILE), root)
    : settingsPlace(scope, path.join(storage.home, 'settings.json'), storage.home)
}

/** The user's own folders, CoStrict's first. */
export function userHomes(storage: StoragePaths, environment: NodeJS.ProcessEnv): string[] {
  const moved = environment.CLAUDE_CONFIG_DIR?.replace(/^~(?=$|[\\/])/, () => storage.userHome)
  return [...new Set([storage.home, moved ? path.resolve(moved) : path.join(storage.userHome, '.claude')])]
}

/** The files below the policy and the flags, highest precedence first. */
export function ownPlaces(
  { root, origin }: Checkouts,
  storage: StoragePaths,
  environment: NodeJS.ProcessEnv,
): Place[] {
  const inProject = (scope: Place['scope'], name: string, folder = root): Place[] =>
    ['.costrict', '.claude'].map((family) => settingsPlace(scope, path.join(folder, family, name), root))
  const languageServers = (scope: Place['scope'], folder: string): Place => ({
    scope,
    file: path.join(folder, '.lsp.json'),
    base: root,
    format: 'language-servers',
  })
  return [
    ...[...new Set([origin, root])].flatMap((folder) => inProject('local', LOCAL_FILE, folder)),
    // The project folder's checks come before a worktree's copy of them, which its agent could remove.
    ...(root === origin ? [] : inProject('project', 'settings.json', origin)).map((place): Place => ({
      ...place,
      format: 'checks',
    })),
    ...inProject('project', 'settings.json'),
    { scope: 'project', file: path.join(root, '.mcp.json'), base: root, format: 'servers' },
    ...['.', '.costrict', '.claude'].map((folder) => languageServers('project', path.join(root, folder))),
    ...userHomes(storage, environment).flatMap((home) => [
      settingsPlace('user', path.join(home, 'settings.json'), home),
      languageServers('user', home),
    ]),
  ]
}
