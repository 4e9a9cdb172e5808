import path from 'node:path'
import { foldersUpToRepository } from '../git/repository'
import { mainCheckoutOf } from '../git/worktree-link'
import { isInside, movedInto } from '../system/fs/paths'
import { KEYS } from './keys'
import { contentOf, type Entry, type Layer } from './layer'
import { type Checkouts, LOCAL_FILE, type Place, settingsPlace } from './places'
import { Sources } from './sources'

const FILES = [
  ['local', LOCAL_FILE],
  ['project', 'settings.json'],
] as const

/** The files from the project up to the top of its repository. A worktree also has those of the other checkouts. */
async function findPlaces({ root, origin }: Checkouts): Promise<Place[]> {
  const [folders, ofOrigin] = await Promise.all([foldersUpToRepository(root), foldersUpToRepository(origin)])
  const top = folders?.at(-1)
  if (!folders || !top) return []
  const main = await mainCheckoutOf(top).catch(() => null)
  // The project folder comes first, since a hook is trusted by the name of its file.
  const checkouts = [...new Set([ofOrigin?.at(-1) ?? top, main ?? top, top])]
  return folders.flatMap((folder) => {
    const copies = checkouts.map((checkout) => movedInto(checkout, top, folder))
    // Started at a folder that holds this worktree, a rule could cover all of it.
    const anchors = [folder, ...copies.filter((copy) => !isInside(copy, folder))]
    return FILES.flatMap(([scope, name]) =>
      copies.flatMap((copy) =>
        ['.costrict', '.claude'].map((family) => ({
          ...settingsPlace(scope, path.join(copy, family, name), folder),
          anchors,
        })),
      ),
    )
  })
}

function isRestriction({ key, name, value, place }: Entry, root: string): boolean {
  if (key === KEYS.hooks) return name === 'PreToolUse' && place.base !== root
  return !key.loosens(value) && (key.restricts === true || key.strictest !== undefined)
}

/** The restrictions that the rest of a repository puts on one of its subfolders or worktrees. They grant nothing. */
export class InheritedSettings {
  readonly #checkouts: Checkouts
  readonly #own: readonly Place[]
  #sources: Sources | undefined
  places: Place[] = []

  constructor(checkouts: Checkouts, own: readonly Place[]) {
    this.#checkouts = checkouts
    this.#own = own
  }

  /** The project's own layers, with the inherited ones before the user's. Calls must not overlap. */
  async addTo(own: readonly Layer[]): Promise<Layer[]> {
    const { root } = this.#checkouts
    if (!this.#sources) {
      const all = await findPlaces(this.#checkouts)
      this.places = all.filter(({ file }) => !this.#own.some((place) => place.file === file))
      this.#sources = new Sources(root, [], this.places)
    }
    if (this.places.length === 0) return [...own]

    const identify = (entry: Entry): string => `${entry.place.base} ${contentOf(entry)}`
    const seen = new Set(own.flatMap(({ entries }) => entries.map(identify)))
    const isNew = (entry: Entry): boolean => !seen.has(identify(entry)) && Boolean(seen.add(identify(entry)))
    const inherited = (await this.#sources.read()).map((layer) => ({
      ...layer,
      entries: layer.entries.filter((entry) => isRestriction(entry, root) && isNew(entry)),
      problems: layer.problems.filter(({ isBlocking }) => isBlocking),
    }))
    const isUsers = ({ place }: Layer): boolean => place.scope === 'user'
    return [...own.filter((layer) => !isUsers(layer)), ...inherited, ...own.filter(isUsers)]
  }
}
