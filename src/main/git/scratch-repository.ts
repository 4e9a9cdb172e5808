// Git's part in a scratch copy. Nothing here writes to the repository that is copied.
import { cp, mkdir, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../system/errors'
import { tryLstat, tryReaddir, tryReadText } from '../system/fs/probe'
import { filterHarmlessLines } from './config-file'
import { readCheckout, readCommonDirectory } from './find-repositories'
import { type Git, withVariables } from './git'
import { SUBMODULE_MODE } from './ls-files'
import { findCommit } from './rev-parse'
import { readText, runGit, withSettings } from './runner'
import { openInnerRepository } from './submodules'

const TIME_LIMIT_MS = 5 * 60_000
const SHARED_FILES = ['packed-refs', 'refs/heads', 'refs/tags', 'refs/remotes', 'reftable', 'shallow', 'info']
/** A split index would be written into the repository, and a sparse one would leave files out. */
const PRIVATE_INDEX = withSettings('core.splitIndex=false', 'core.sparseCheckout=false', 'index.sparse=false')

/** A command may have left a link there, through which a later write would leave the copy. */
async function copyIfPresent(from: string, to: string): Promise<void> {
  const filter = (file: string): Promise<boolean> =>
    tryLstat(file).then((entry) => entry !== null && (entry.isFile() || entry.isDirectory()))
  await unlessMissing(cp(from, to, { recursive: true, filter }))
}

export interface CopiedRepository {
  copy: string
  /** The folders of the original's objects, which the copy still has to borrow. */
  objects: string[]
}

/**
 * Gives a copy of the checkout `top` a git directory of its own, without the hooks, the stash and the worktrees.
 * It runs no git, and makes nothing where `.git` leads nowhere.
 */
export async function copyGitDirectory(
  top: string,
  copy: string,
  added: readonly string[] = [],
): Promise<CopiedRepository[]> {
  const { own } = await readCheckout(top)
  if (!own) return []
  const common = await readCommonDirectory(own)
  const target = path.join(copy, '.git')
  for (const folder of ['objects/info', 'refs']) await mkdir(path.join(target, folder), { recursive: true })
  const ownFiles = (await tryReaddir(own)).filter(({ name }) => /^(HEAD|index|sharedindex\.\w+)$/.test(name))
  const config = filterHarmlessLines(await tryReadText(path.join(common, 'config')), () => false)
  await Promise.all([
    ...SHARED_FILES.map((name) => copyIfPresent(path.join(common, name), path.join(target, name))),
    ...ownFiles.map(({ name }) => copyIfPresent(path.join(own, name), path.join(target, name))),
    writeFile(path.join(target, 'config'), `${config}\n[core]\n\tbare = false\n`),
  ])
  return [{ copy, objects: [...new Set([path.join(common, 'objects'), ...added])] }]
}

/** Changes with each commit, checkout and staging. */
export async function stampGitDirectory(top: string): Promise<string> {
  const { own } = await readCheckout(top)
  const files = own ? ['HEAD', 'index', 'logs/HEAD'].map((name) => path.join(own, name)) : []
  return (await Promise.all(files.map(tryLstat))).map((entry) => entry?.ctimeMs).join()
}

export function borrowObjects(copy: string, folders: readonly string[]): Promise<void> {
  return writeFile(path.join(copy, '.git/objects/info/alternates'), `${folders.join('\n')}\n`)
}

/** The folders of objects that `git` is given besides its repository's own. */
export function listAddedObjects({ variables = {} }: Git): string[] {
  const alternates = variables.GIT_ALTERNATE_OBJECT_DIRECTORIES?.split(path.delimiter) ?? []
  return [variables.GIT_OBJECT_DIRECTORY ?? '', ...alternates].filter((folder) => path.isAbsolute(folder))
}

export interface TreeSize {
  files: number
  bytes: number
  /** The commit of each submodule, by path. */
  submodules: Map<string, string>
}

export async function measureTree(git: Git, tree: string): Promise<TreeSize> {
  const args = ['ls-tree', '-r', '-z', '--long', '--full-tree', tree]
  const listing = await readText({ ...git, timeLimitMs: TIME_LIMIT_MS }, args)
  const size: TreeSize = { files: 0, bytes: 0, submodules: new Map() }
  for (const [, mode, id = '', bytes, name = ''] of listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g)) {
    if (mode === SUBMODULE_MODE) size.submodules.set(name, id)
    size.files++
    size.bytes += Number(bytes) || 0
  }
  return size
}

/**
 * Writes a commit or a tree into `copy` as a checkout would, with its filters, and with the submodules that are
 * checked out here. Git runs at the top. The copy gets a git directory with the matching index and HEAD.
 */
export async function checkOutInto(
  git: Git,
  tree: string,
  size: TreeSize,
  copy: string,
): Promise<CopiedRepository[]> {
  const made = await copyGitDirectory(git.folder, copy, listAddedObjects(git))
  const directory = path.join(copy, '.git')
  const variables = { GIT_INDEX_FILE: path.join(directory, 'index') }
  const writer = withVariables({ ...git, timeLimitMs: TIME_LIMIT_MS }, variables)
  await runGit(writer, [...PRIVATE_INDEX, 'read-tree', '--no-recurse-submodules', tree])
  const prefix = `--prefix=${copy.split(path.sep).join('/')}/`
  await runGit(writer, [...PRIVATE_INDEX, 'checkout-index', '--all', '--force', prefix])
  const commit = await findCommit(git, tree)
  if (commit) await writeFile(path.join(directory, 'HEAD'), `${commit}\n`)

  for (const [name, id] of size.submodules) {
    const folder = path.join(git.folder, name)
    if (!(await tryLstat(path.join(folder, '.git')))) continue
    const inner = { ...(await openInnerRepository(git, folder)), signal: git.signal }
    if (!(await findCommit(inner, id))) throw new Error(`the submodule ${name} lacks the commit ${id}`)
    const measured = await measureTree(inner, id)
    made.push(...(await checkOutInto(inner, id, measured, path.join(copy, name))))
  }
  return made
}
