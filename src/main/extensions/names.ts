import type { Origin } from '#contract/extensions'

/** Of several with one name, the first. */
export function firstByName<Item extends { name: string }>(items: readonly Item[]): Item[] {
  const first = new Map(items.toReversed().map((item) => [item.name, item]))
  return items.filter((item) => first.get(item.name) === item)
}

/** A plugin's files name its parts without `PLUGIN:`. That counts where only one plugin has the name. */
export function byShortName<Item extends { name: string; origin: Origin }>(
  items: readonly Item[],
  short: string,
): Item | undefined {
  const [only, other] = items.filter(
    ({ name, origin }) => origin.plugin && name === `${origin.plugin}:${short}`,
  )
  return other ? undefined : only
}
