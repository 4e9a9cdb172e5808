import type { Dirent } from 'node:fs'
import { mkdir, rm, rmdir, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { entriesOf, entryAt, isUnder, type Place } from './places'
import type { Rule } from './reach'

export const SLASH_TMP = '/tmp'
/** Each costs a mount. The others are there as well, but closed. */
const MAX_SHOWN = 24
const MAX_CLOSED = 1000
/** Displays' sockets and locks, and Coppice's own folders. */
const NEVER_SHOWN = /^(\.|coppice-(sandbox|pipes)-)/

/**
 * A session's own `/tmp`. What the real one holds shows through read-only, so that a file that the user
 * put there can be read, and a write to it fails instead of vanishing.
 */
export class SlashTmp {
  readonly folder: string
  /** The empty entries that were made here to mount on. */
  readonly #mountPoints = new Set<string>()
  /** When the real entries were changed, as of the first look at each. */
  #times = new Map<string, number>()
  #latest: Promise<unknown> = Promise.resolve()

  constructor(folder: string) {
    this.folder = folder
  }

  /** The entries of the real `/tmp` to mount for one command. */
  prepare(rules: readonly Rule[], command: string): Promise<string[]> {
    const prepared = this.#latest.then(() => this.#prepare(rules, command))
    this.#latest = prepared.catch(() => {})
    return prepared
  }

  async #prepare(rules: readonly Rule[], command: string): Promise<string[]> {
    const [real, own] = await Promise.all([entriesOf(SLASH_TMP), entriesOf(this.folder)])
    const needed = new Set(
      rules.filter((rule) => rule.access !== 'hidden' && isUnder([SLASH_TMP], rule.path)).map(topNameOf),
    )
    const made = new Set(own.map(({ name }) => name).filter((name) => !this.#mountPoints.has(name)))
    const plain = real.filter((entry) => entry.isDirectory() || entry.isFile())
    const others = plain.filter(({ name }) => !needed.has(name) && !made.has(name) && !NEVER_SHOWN.test(name))
    const isNamed = (name: string): boolean => command.includes(`${SLASH_TMP}/${name}`)
    // One that holds a socket, say, is cheaper to leave closed than to show and then cover.
    const ruled = new Set(rules.map(topNameOf))
    const open = others.filter(({ name }) => isNamed(name) || !ruled.has(name))
    const ranked = open.length > MAX_SHOWN ? await this.#mostLikelyFirst(open, isNamed) : open
    const first = real.filter(({ name }) => needed.has(name))
    const shown = [...first, ...ranked.slice(0, MAX_SHOWN)]

    // Removing a mount point would take the mount from a running job, so it stays while its entry does.
    const stale = [...this.#mountPoints].filter((name) => !real.some((entry) => entry.name === name))
    await Promise.all(stale.map((name) => this.#removeMountPoint(name)))
    await Promise.all(
      [...new Set([...shown, ...others.slice(0, MAX_CLOSED)])].map(async (entry) => {
        const present = own.find(({ name }) => name === entry.name)
        const isFolder = entry.isDirectory()
        if (isFolder ? present?.isDirectory() : present?.isFile()) return
        const target = path.join(this.folder, entry.name)
        // Bubblewrap would follow a link that a command left under this name.
        if (present) await rm(target, { recursive: true, force: true })
        await (isFolder ? mkdir(target, 0) : writeFile(target, '', { flag: 'wx', mode: 0 }))
        this.#mountPoints.add(entry.name)
      }),
    )
    return shown.map(({ name }) => path.join(SLASH_TMP, name))
  }

  async #removeMountPoint(name: string): Promise<void> {
    this.#mountPoints.delete(name)
    const target = path.join(this.folder, name)
    const entry = await entryAt(target)
    if (entry?.isDirectory()) await rmdir(target).catch(() => {})
    else if (entry?.size === 0) await rm(target, { force: true })
  }

  async #mostLikelyFirst(entries: Dirent[], isNamed: (name: string) => boolean): Promise<Dirent[]> {
    const timeOf = async ({ name }: Dirent): Promise<[string, number]> => [
      name,
      this.#times.get(name) ?? (await entryAt(path.join(SLASH_TMP, name)))?.mtimeMs ?? 0,
    ]
    const times = (this.#times = new Map(await Promise.all(entries.map(timeOf))))
    const rankOf = ({ name }: Dirent): number =>
      isNamed(name) ? Number.MAX_SAFE_INTEGER : (times.get(name) ?? 0)
    return entries.toSorted((one, other) => rankOf(other) - rankOf(one))
  }
}

function topNameOf(place: Place): string | undefined {
  return place.path.startsWith(`${SLASH_TMP}/`) ? place.path.split('/')[2] : undefined
}
