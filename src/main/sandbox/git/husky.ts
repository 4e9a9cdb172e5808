import { cp, mkdir } from 'node:fs/promises'
import path from 'node:path'
import type { Repository } from './access'
import { entriesOf, placeAt } from '../../system/fs/probe'

/**
 * Husky writes its `_` folder again at each install, and a new worktree has none, so that no hook runs there.
 * The command gets a throwaway copy of the folder, from the main checkout if need be. Gives what to mount where.
 */
export async function huskyCopies(
  repositories: readonly Repository[],
  store: string,
): Promise<Map<string, string>> {
  const copies = new Map<string, string>()
  for (const { top, common, settings } of repositories) {
    const named = settings.valuesOf('core.hookspath').at(-1) ?? ''
    if (!/(^|\/)\.husky(\/_)?\/?$/.test(named) || path.isAbsolute(named)) continue
    const name = path.join(named.replace(/\/_\/?$/, ''), '_')
    const target = path.join(top, name)
    if ((await placeAt(path.dirname(target)))?.path !== path.dirname(target)) continue
    await mkdir(target).catch(() => {})
    if ((await placeAt(target))?.path !== target) continue

    const inMain = path.join(path.dirname(common), name)
    const source =
      (await entriesOf(target)).length > 0 || (await placeAt(inMain))?.path !== inMain ? target : inMain
    const copy = path.join(store, `husky-${copies.size}`)
    await cp(source, copy, { recursive: true, verbatimSymlinks: true })
    copies.set(target, copy)
  }
  return copies
}
