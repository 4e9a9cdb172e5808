import path from 'node:path'
import { isInside } from '../system/paths'

const FOLDERS = new Set(['.git', '.husky', '.vscode', '.idea', '.devcontainer', '.costrict', '.claude'])

const FILES = new Set([
  '.gitconfig',
  '.gitmodules',
  '.pre-commit-config.yaml',
  '.ripgreprc',
  '.npmrc',
  '.yarnrc',
  '.envrc',
  '.bashrc',
  '.bash_profile',
  '.zshrc',
  '.zprofile',
  '.zshenv',
  '.profile',
  '.mcp.json',
  '.costrict.json',
  '.claude.json',
])

/** Whether writing here could later run code or grant permissions, so that it must always be asked. */
export function isProtected(target: string, root: string, storageHome: string): boolean {
  const isInProject = isInside(root, target)
  if (isInside(storageHome, target) && !(isInProject && isInside(storageHome, root))) return true

  // The folders above the project say nothing about its files.
  const names = (isInProject ? path.relative(root, target) : target).toLowerCase().split(path.sep)
  return names.some((name) => FOLDERS.has(name)) || FILES.has(names.at(-1) ?? '')
}
