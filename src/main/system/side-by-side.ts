const AT_ONCE = 16

/** Maps a long list a few items at a time: quick on a disk, and within the limit on open files. */
export async function mapSideBySide<Item, Value>(
  items: readonly Item[],
  work: (item: Item) => Promise<Value>,
): Promise<Value[]> {
  const values: Value[] = []
  const waiting = items.entries()
  const worker = async (): Promise<void> => {
    for (const [position, item] of waiting) values[position] = await work(item)
  }
  await Promise.all(Array.from({ length: AT_ONCE }, worker))
  return values
}
