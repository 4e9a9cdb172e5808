import path from 'node:path'
import type { PathPattern } from '../system/fs/path-patterns'
import { isInside } from '../system/fs/paths'

const FOLDERS = [
  '.git',
  '.githooks',
  '.husky',
  '.vscode',
  '.idea',
  '.devcontainer',
  '.costrict',
  '.claude',
  '.cargo',
  '.mvn',
  '.yarn',
  '.config/git',
  '.config/fish',
]

const FILES = [
  '.gitconfig',
  '.gitmodules',
  '.pre-commit-config.yaml',
  '.ripgreprc',
  '.npmrc',
  '.yarnrc',
  '.yarnrc.yml',
  '.pnpmfile.cjs',
  'bunfig.toml',
  '.envrc',
  '.bashrc',
  '.bash_profile',
  '.bash_login',
  '.bash_logout',
  '.bash_aliases',
  '.zshrc',
  '.zprofile',
  '.zshenv',
  '.zlogin',
  '.profile',
  '.mcp.json',
  '.lsp.json',
  '.costrict.json',
  '.claude.json',
]

const ORDINARY = /\/(\.costrict\/(commands|agents|skills|worktrees)|\.claude\/worktrees)(?=\/)/g

/** Whether writing a path could later run code or grant permissions. Such a write always needs approval. */
export function isProtected(target: string, root: string, storageHome: string): boolean {
  const isInProject = isInside(root, target)
  const isInStorage = isInside(storageHome.toLowerCase(), target.toLowerCase())
  if (isInStorage && !(isInProject && root !== storageHome && isInside(storageHome, root))) return true

  // The folders above the project say nothing about its files.
  const names = (isInProject ? path.relative(root, target) : target).toLowerCase().split(path.sep)
  // Windows ignores a stream's name, and dots and spaces at the end.
  const spelled = `/${names.map((name) => name.replace(/:.*|[. ]+$/s, '')).join('/')}/`.replace(ORDINARY, '')
  return (
    FOLDERS.some((name) => spelled.includes(`/${name}/`)) ||
    FILES.some((name) => spelled.endsWith(`/${name}/`))
  )
}

/** What the sandbox keeps read-only at the top of a workspace. The sandbox has its own rules for `.git`. */
export function protectedPatterns(root: string): PathPattern[] {
  // An install writes to the rest of `.yarn`.
  const folders = FOLDERS.flatMap((name) => (name === '.yarn' ? ['.yarn/releases', '.yarn/plugins'] : name))
  return [...folders, ...FILES]
    .filter((name) => name !== '.git')
    .map((name) => ({ base: root, pattern: `/${name}` }))
}
