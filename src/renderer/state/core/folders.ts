import type { FolderListing } from '#contract/review'
import { request } from './bridge'
import { useDiskReading } from '../review/disk'

/** What is in each folder, or `null` for one that cannot be read. Earlier listings stay while new ones load. */
export function useListings(
  root: string,
  folders: string[],
): ReadonlyMap<string, FolderListing | null> | undefined {
  return useDiskReading(JSON.stringify([root, folders]), async () => {
    const listings = folders.map(async (path) => {
      const reply = await request('files.list', { root, path })
      return [path, reply.ok ? reply.value : null] as const
    })
    return new Map(await Promise.all(listings))
  })?.value
}
