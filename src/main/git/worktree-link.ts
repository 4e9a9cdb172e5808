import { readdir, realpath } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../system/errors'
import { movedInto } from '../system/fs/paths'
import { logged, loggedUnlessMissing } from '../system/log'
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
  const folder = path.join(common, 'worktrees')
  for (const id of (await unlessMissing(readdir(folder))) ?? []) {
    if ((await registeredTop(path.join(folder, id))) === top) return path.join(folder, id)
  }
  return null
}

/** The top of the main checkout, for the top of a linked worktree. A bare repository has none. */
export async function findMainCheckout(top: string): Promise<string | null> {
  const directory = await linkedDirectory(top)
  if (!directory) return null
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
