import pMap from 'p-map'

/** Maps a long list 16 items at a time: quick on a disk, and within the limit on open files. */
export function mapConcurrently<Item, Value>(
  items: readonly Item[],
  work: (item: Item) => Promise<Value>,
): Promise<Value[]> {
  return pMap(items, (item) => work(item), { concurrency: 16 })
}
