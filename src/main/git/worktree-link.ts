import { readdir, readFile, realpath, rm, stat, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../system/errors'
import { afterMoves, type Move } from '../system/fs/moves'
import { isInside, movedInto } from '../system/fs/paths'
import { logged, loggedUnlessMissing } from '../system/log'
import { findOwnContainer } from '../system/process/container'
import { namedDirectory, readPointer } from './head'
import { repositoryTop } from './repository'

async function realOrNull(target: string): Promise<string | null> {
  return (await realpath(target).catch(loggedUnlessMissing('resolve the link of a worktree'))) ?? null
}

async function pointedDirectory(top: string): Promise<string | null> {
  const named = await namedDirectory(top)
  return named && realOrNull(named)
}

/** The folder that a linked worktree's git directory says it belongs to. */
export async function registeredTop(directory: string): Promise<string | null> {
  const named = await readPointer(path.join(directory, 'gitdir'))
  if (!named) return null
  const top = path.dirname(path.resolve(directory, named))
  return (await realOrNull(top)) ?? top
}

/** A linked worktree's git directory. Anyone can write a `.git` file, so the repository must point back. */
export async function linkedDirectory(top: string): Promise<string | null> {
  const directory = await pointedDirectory(top)
  if (!directory || path.basename(path.dirname(directory)) !== 'worktrees') return null
  return (await registeredTop(directory)) === (await realOrNull(top)) ? directory : null
}

/** The same directory as the repository lists it, also where the folder is gone. */
export async function registeredDirectory(common: string, top: string): Promise<string | null> {
  for (const directory of await worktreeDirectories(common))
    if ((await registeredTop(directory)) === top) return directory
  return null
}

/** In a container, a mounted worktree stands in for the main checkout, which is outside. This file names it. */
const MOUNTED_MAIN = 'coppice-main'

/** Makes `main` the main checkout of a new worktree, if it is a worktree that is mounted in this container. */
export async function recordMountedMain(top: string, main: string): Promise<void> {
  const directory = findOwnContainer() && (await namedDirectory(main)) && (await linkedDirectory(top))
  if (directory) await writeFile(path.join(directory, MOUNTED_MAIN), `${main}\n`)
}

async function findMountedMain(directory: string): Promise<string | null> {
  const main = findOwnContainer() && (await readPointer(path.join(directory, MOUNTED_MAIN)))
  const own = main && (await pointedDirectory(main))
  return main && own && path.dirname(own) === path.dirname(directory) ? main : null
}

/** The top of the main checkout, for the top of a linked worktree. A bare repository has none. */
export async function findMainCheckout(top: string): Promise<string | null> {
  const directory = await linkedDirectory(top)
  if (!directory) return null
  const mounted = await findMountedMain(directory)
  if (mounted) return mounted
  const common = path.dirname(path.dirname(directory))
  const config = await readPointer(path.join(common, 'config'))
  if (/^\s*bare\s*=\s*true\s*$/im.test(config)) return null
  if (path.basename(common) === '.git') return path.dirname(common)

  // A submodule's git directory lies in its parent's, and names its checkout.
  const named = /^\s*worktree\s*=\s*(.+?)\s*$/m.exec(config)?.[1]
  const checkout = named ? await realOrNull(path.resolve(common, named)) : null
  return checkout && (await pointedDirectory(checkout)) === common ? checkout : null
}

/**
 * For a folder in a linked worktree, the same folder in the main checkout. Any other, or one whose
 * links cannot be read, is its own origin.
 * It decides whose trust applies, and so runs no git.
 */
export async function findOrigin(root: string): Promise<string> {
  const top = await repositoryTop(root)
  const main = top && (await findMainCheckout(top).catch(logged('find the main checkout')))
  if (!top || !main) return root
  const origin = movedInto(main, top, root)
  return (await realOrNull(origin)) === origin ? origin : root
}

/** The git directories of a repository's linked worktrees. */
export async function worktreeDirectories(common: string): Promise<string[]> {
  const folder = path.join(common, 'worktrees')
  return ((await unlessMissing(readdir(folder))) ?? []).map((id) => path.join(folder, id))
}

const UNLISTED = 'Removed from the list in Coppice'
const MODULE_CHECKOUT = /^(\s*worktree\s*=\s*)"?(.+?)"?[ \t]*$/m

const slashed = (file: string): string => file.split(path.sep).join('/')

export function pointTo(directory: string, top: string): Promise<void> {
  return writeFile(path.join(top, '.git'), `gitdir: ${slashed(directory)}\n`)
}

export function register(directory: string, top: string): Promise<void> {
  return writeFile(path.join(directory, 'gitdir'), `${slashed(path.join(top, '.git'))}\n`)
}

/** When git made a worktree's directory, or when it was copied. No program can set this time back. */
export async function registeredAt(directory: string): Promise<number> {
  return (await unlessMissing(stat(path.join(directory, 'commondir'))))?.ctimeMs ?? Infinity
}

/** A submodule and its git directory name each other by relative paths, which `git worktree repair` leaves broken. */
async function repairSubmodules(folder: string, directory: Move, top: Move): Promise<void> {
  const configFile = path.join(folder, 'config')
  const config =
    (await readFile(configFile, 'utf8').catch(loggedUnlessMissing('read the settings of a submodule'))) ?? ''
  const named = MODULE_CHECKOUT.exec(config)?.[2]
  if (named) {
    const before = afterMoves([{ from: directory.to, to: directory.from }], folder)
    const checkout = afterMoves([top], path.resolve(before, named))
    if (isInside(top.to, checkout) && (await namedDirectory(checkout))) {
      const value = JSON.stringify(slashed(path.relative(folder, checkout)))
      await pointTo(path.relative(checkout, folder), checkout)
      const repaired = config.replace(MODULE_CHECKOUT, (_line, key: string) => key + value)
      await writeFile(configFile, repaired)
    }
  }
  // A submodule's name may hold slashes.
  const inner = config ? path.join(folder, 'modules') : folder
  for (const entry of (await unlessMissing(readdir(inner, { withFileTypes: true }))) ?? [])
    if (entry.isDirectory()) await repairSubmodules(path.join(inner, entry.name), directory, top)
}

/** Makes a worktree and its git directory name each other, after either has moved. It runs no git. */
export async function relink(directory: Move, top: Move): Promise<void> {
  // A folder that is mounted at another path looks moved, and its links must keep working outside the container.
  if (findOwnContainer()) return
  await repairSubmodules(path.join(directory.to, 'modules'), directory, top)
  await pointTo(directory.to, top.to)
  await register(directory.to, top.to)
  const lock = path.join(directory.to, 'locked')
  if ((await readPointer(lock)) === UNLISTED) await rm(lock)
}

/** Repairs the links of a repository that has moved, and gives the worktrees that needed it. */
export async function repairWorktrees(common: string, moves: readonly Move[] = []): Promise<Move[]> {
  const repaired: Move[] = []
  for (const directory of findOwnContainer() ? [] : await worktreeDirectories(common)) {
    const from = await registeredTop(directory).catch(logged('read where a worktree is'))
    for (const to of from ? new Set([afterMoves(moves, from), from]) : []) {
      // A worktree that cannot be read now is repaired by a later listing.
      const named = await namedDirectory(to).catch(logged('read the link of a worktree'))
      if (!from || !named?.endsWith(path.join(path.sep, 'worktrees', path.basename(directory)))) continue
      // A copy of the repository lists the same worktrees. They belong to the older of the two.
      const isOurs =
        named === directory ? to !== from : (await registeredAt(directory)) < (await registeredAt(named))
      if (!isOurs) continue
      await relink({ from: named, to: directory }, { from, to })
      repaired.push({ from, to })
      break
    }
  }
  return repaired
}

/** Takes a worktree off git's list, and keeps its index and HEAD: its folder may only have been moved. */
export async function unlist(directory: string): Promise<void> {
  // The lock keeps `git gc` from pruning the directory.
  await writeFile(path.join(directory, 'locked'), UNLISTED)
  await rm(path.join(directory, 'gitdir'))
}
