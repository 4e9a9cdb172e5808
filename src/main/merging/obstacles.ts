import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { type FileChange, fieldsOf, pathsOf } from '../git/comparisons'
import { unlessMissing } from '../system/errors'
import { foldersAbove } from '../system/fs/paths'
import { mapConcurrently } from '../system/concurrency'
import { type Checkout, checkoutOf, stateFile } from './checkout'
import type { Site } from './merge-context'

/** The checkout that has the base branch checked out, or is rebasing it. */
export async function holderOfBase({ git, base, services }: Site): Promise<Checkout | null> {
  const ref = `refs/heads/${base}`
  for (const record of (await git(['worktree', 'list', '--porcelain', '-z'])).split('\0\0')) {
    const [first = '', ...facts] = record.split('\0')
    const isOnBase = facts.includes(`branch ${ref}`)
    if (!isOnBase && !facts.includes('detached')) continue
    const folder = path.resolve(first.slice('worktree '.length))
    const found = unlessMissing(lstat(path.join(folder, '.git')))
    // Moving the branch under a checkout that is only out of reach would leave its files behind.
    if (!(await (isOnBase ? found : found.catch(() => null)))) continue
    const checkout = await checkoutOf(folder, services.environment)
    if (isOnBase || (await stateFile(checkout, 'rebase-merge/head-name')) === ref) return checkout
  }
  return null
}

/** What lies, untracked or ignored, where the changes would put a new file or one of its folders. */
export async function filesInTheWay(
  { top, git }: Checkout,
  changes: readonly FileChange[],
): Promise<string[]> {
  const tracked = new Set(
    changes.flatMap(({ status, path: file, from }) => (status === 'deleted' ? file : (from ?? []))),
  )
  const fresh = changes.filter(
    ({ status, isSubmodule }) => !isSubmodule && ['added', 'renamed'].includes(status),
  )
  const found = await mapConcurrently(fresh, async ({ path: file }) => {
    for (const name of [...foldersAbove(file), file]) {
      const stats = await lstat(path.join(top, name)).catch(() => null)
      if (!stats) return []
      if (!stats.isDirectory()) return tracked.has(name) ? [] : [name]
    }
    return fieldsOf(await git(['ls-files', '-z', '--others', '--', `:(literal)${file}`]))
  })
  return [...new Set(found.flat())]
}

/** The files that the changes would overwrite although their content is in no commit. */
export async function workInTheWay(checkout: Checkout, changes: readonly FileChange[]): Promise<string[]> {
  const status = [
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=no',
    '--ignore-submodules',
  ]
  const touched = new Set(pathsOf(changes))
  const edited = fieldsOf(await checkout.git(status)).map((record) => record.slice(3))
  return [
    ...new Set([...edited.filter((file) => touched.has(file)), ...(await filesInTheWay(checkout, changes))]),
  ]
}
