import { readFile, stat } from 'node:fs/promises'
import path from 'node:path'
import { foldersUpToRepository } from './repository'
import type { Git } from './run'

const MAX_POINTER_BYTES = 4096

/** What HEAD holds when the repository keeps its refs in a reftable. */
const REFTABLE_PLACEHOLDER = '.invalid'

async function readPointer(file: string): Promise<string> {
  const stats = await stat(file).catch(() => null)
  if (!stats?.isFile() || stats.size > MAX_POINTER_BYTES) return ''
  return (await readFile(file, 'utf8').catch(() => '')).trim()
}

/**
 * The branch, the short commit of a detached HEAD, or `null` outside a repository. It reads HEAD
 * itself, which is cheap enough to do before every request and safe before the folder is trusted.
 */
export async function currentBranch(folder: string, git: Git | null): Promise<string | null> {
  const top = (await foldersUpToRepository(folder))?.at(-1)
  if (!top) return null

  const linked = /^gitdir: (.+)$/.exec(await readPointer(path.join(top, '.git')))?.[1]
  const head = await readPointer(path.resolve(top, linked ?? '.git', 'HEAD'))
  const branch = /^ref: refs\/heads\/(\S+)$/.exec(head)?.[1]
  if (branch !== REFTABLE_PLACEHOLDER) return branch ?? /^[0-9a-f]{7}/.exec(head)?.[0] ?? null

  const named = await git?.(['branch', '--show-current']).catch(() => '')
  return named?.trim() || null
}
