import path from 'node:path'
import type { PathPattern } from '../system/fs/path-patterns'
import { isInside } from '../system/fs/paths'
import { realPath } from '../system/fs/real-path'
import type { Entry } from './entries'
import type { Checkouts } from './places'

/** Where the entries that name a path lead now. */
export type Locations = ReadonlyMap<Entry, PathPattern>

export async function locate(
  entries: readonly Entry[],
  { root, origin }: Checkouts,
  userHome: string,
): Promise<Locations> {
  const located = entries
    .filter(({ key }) => key.path)
    .map(async (entry): Promise<[Entry, PathPattern]> => {
      const isFolder = entry.key.path === 'folder'
      const parts = splitPath(String(entry.value))
      const firstWildcard = entry.key.path === 'pattern' ? parts.findIndex((part) => /[*?[]/.test(part)) : -1
      const rest = firstWildcard < 0 ? '' : parts.splice(firstWildcard).join('/')
      const start = parts[0] === '~' ? [userHome, ...parts.slice(1)] : parts
      const spelled = start.map((part) => `${part}/`).join('')
      const from = isFolder ? root : entry.place.base
      // From a worktree, `../shared` still means the project folder's neighbour.
      const literal =
        from === root && !path.isAbsolute(spelled) && !isInside(root, path.resolve(root, spelled))
          ? path.resolve(origin, spelled)
          : path.resolve(from, spelled)
      const base = await realPath(literal).catch(() => literal)
      return [entry, { base, pattern: rest === '' || rest === '**' ? '' : `/${rest}` }]
    })
  return new Map(await Promise.all(located))
}

function splitPath(written: string): string[] {
  if (process.platform !== 'win32') return written.split('/')
  // `/c/Users` and `//c/Users` are how these files spell `C:\Users`.
  return written.replace(/^\/\/?([a-z])(?=\/|$)/i, '$1:').split(/[\\/]/)
}
