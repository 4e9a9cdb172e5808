import type { FolderListing, TreeEntry } from '#contract/review'

export const TOP = '.'

export interface TreeRow {
  path: string
  name: string
  kind: TreeEntry['kind']
  /** From 1, as are `position` among the `siblings`. */
  level: number
  position: number
  siblings: number
  isOpen: boolean
  /** What an open folder does not show. */
  note?: 'unreadable' | 'empty' | 'partial'
}

/** `null` stands for a folder that could not be read. */
export type Listings = ReadonlyMap<string, FolderListing | null>

export function getParent(path: string): string {
  return path.includes('/') ? path.slice(0, path.lastIndexOf('/')) : TOP
}

/** The top and the open folders that are not inside a closed one. */
export function visibleFolders(open: readonly string[]): string[] {
  const isVisible = (folder: string): boolean =>
    folder === TOP || (open.includes(folder) && isVisible(getParent(folder)))
  return [TOP, ...open.filter(isVisible)]
}

function noteOn(listing: FolderListing | null | undefined): TreeRow['note'] {
  if (listing === null) return 'unreadable'
  if (listing?.entries.length === 0) return 'empty'
  return listing?.omitted ? 'partial' : undefined
}

export function treeRows(listings: Listings, open: readonly string[], folder = TOP, level = 1): TreeRow[] {
  const entries = listings.get(folder)?.entries ?? []
  return entries.flatMap(({ name, kind }, index) => {
    const path = folder === TOP ? name : `${folder}/${name}`
    const isOpen = kind === 'folder' && open.includes(path)
    const row = { path, name, kind, level, position: index + 1, siblings: entries.length, isOpen }
    return isOpen
      ? [{ ...row, note: noteOn(listings.get(path)) }, ...treeRows(listings, open, path, level + 1)]
      : row
  })
}
