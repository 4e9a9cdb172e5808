import { lstat, readFile, stat } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../system/errors'
import { logged } from '../system/log'
import type { Git } from './git'
import { directoryNamedIn, repositoryTop } from './repository'
import { readLine } from './runner'

/** `packed-refs` is the largest of them. */
const MAX_POINTER_BYTES = 16 * 1024 * 1024

/** What HEAD holds when the repository keeps its refs in a reftable. */
const REFTABLE_PLACEHOLDER = '.invalid'

/** One of git's small files, trimmed. Empty where there is none, and an error where it cannot be read. */
export async function readPointer(file: string): Promise<string> {
  const stats = await unlessMissing(stat(file))
  if (!stats?.isFile() || stats.size > MAX_POINTER_BYTES) return ''
  return (await unlessMissing(readFile(file, 'utf8')))?.trim() ?? ''
}

/** Where the `.git` file in a folder says its git directory is. One of several lines names none. */
export async function namedDirectory(top: string): Promise<string | null> {
  const text = await readPointer(path.join(top, '.git'))
  return /^.*$/.test(text) ? directoryNamedIn(text, top) : null
}

/** The git directory that holds the folder's HEAD, or `null` outside a repository. */
export async function findGitDirectory(folder: string): Promise<string | null> {
  const top = await repositoryTop(folder)
  return top ? ((await namedDirectory(top)) ?? path.resolve(top, '.git')) : null
}

/** The commit that HEAD is at, where git's own files say so. It runs no git. */
export function currentCommit(folder: string): Promise<string | undefined> {
  return readCommit(folder).catch(logged('read the current commit'))
}

async function readCommit(folder: string): Promise<string | undefined> {
  const directory = await findGitDirectory(folder)
  if (!directory) return undefined
  const common = path.resolve(directory, await readPointer(path.join(directory, 'commondir')))
  const head = await readPointer(path.join(directory, 'HEAD'))
  const ref = /^ref: (refs\/\S+)$/.exec(head)?.[1]
  const packed = async (): Promise<string> =>
    (await readPointer(path.join(common, 'packed-refs')))
      .split('\n')
      .find((line) => line.endsWith(` ${ref}`)) ?? ''
  const value = ref ? (await readPointer(path.join(common, ref))) || (await packed()) : head
  return /^[0-9a-f]{40,64}/.exec(value)?.[0]
}

/**
 * The branch, the short commit of a detached HEAD, or `null` where none is known. It reads HEAD
 * itself, which is cheap enough to do before every request and safe before the folder is trusted.
 */
export async function currentBranch(folder: string, git: Git | null): Promise<string | null> {
  return (await readBranch(folder, git).catch(logged('read the current branch'))) ?? null
}

async function readBranch(folder: string, git: Git | null): Promise<string | null> {
  const directory = await findGitDirectory(folder)
  if (!directory) return null

  const head = await readPointer(path.join(directory, 'HEAD'))
  const branch = /^ref: refs\/heads\/(\S+)$/.exec(head)?.[1]
  if (branch !== REFTABLE_PLACEHOLDER) return branch ?? /^[0-9a-f]{7}/.exec(head)?.[0] ?? null

  return (git && (await readLine(git, ['branch', '--show-current']))) || null
}

const MARKS = [
  'MERGE_HEAD',
  'CHERRY_PICK_HEAD',
  'REVERT_HEAD',
  'BISECT_LOG',
  'rebase-merge',
  'rebase-apply',
  'sequencer',
]

/** Whether a merge, a rebase or the like is under way in a git directory. */
export async function isMidOperation(directory: string): Promise<boolean> {
  const marks = await Promise.all(MARKS.map((name) => unlessMissing(lstat(path.join(directory, name)))))
  return marks.some(Boolean)
}
