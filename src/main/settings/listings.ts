import { readdir } from 'node:fs/promises'
import { unlessMissing } from '../system/errors'

/** Looks for many names that are seldom there, at the cost of one listing a folder. Each listing is made once. */
export class Listings {
  readonly #names = new Map<string, Promise<Set<string> | null>>()

  /** Those of the folders that may hold this name, in any case. One that cannot be listed may. */
  async holding(folders: readonly string[], name: string): Promise<string[]> {
    const listings = await Promise.all(folders.map((folder) => this.#namesIn(folder)))
    return folders.filter((_, index) => listings[index]?.has(name.toLowerCase()) ?? true)
  }

  #namesIn(folder: string): Promise<Set<string> | null> {
    const names =
      this.#names.get(folder) ??
      unlessMissing(readdir(folder)).then(
        (found) => new Set(found?.map((name) => name.toLowerCase())),
        () => null,
      )
    this.#names.set(folder, names)
    return names
  }
}
