/** How many items at the start of a sorted list pass the test. */
export function countLeading<Item>(sorted: readonly Item[], passes: (item: Item) => boolean): number {
  let [low, high] = [0, sorted.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if (passes(sorted[middle] as Item)) low = middle + 1
    else high = middle
  }
  return low
}
