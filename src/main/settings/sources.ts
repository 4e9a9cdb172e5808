import { readdir } from 'node:fs/promises'
import path from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { errorMessage } from '#contract/errors'
import { unlessMissing } from '../system/errors'
import { realPath } from '../system/fs/real-path'
import { failingClosed, parseFile, parseLayer, unreadableLayer, type Layer } from './layer'
import { isProjects, settingsPlace, type Place } from './places'
import type { SettingsFlags } from './settings'
import { readSettingsFile, readStamp } from './settings-file'

const POLICY_FILE = 'managed-settings.json'
const POLICY_PARTS = 'managed-settings.d'
/** How long an editor that has emptied a file is given to fill it again. */
const REFILL_MS = 50

interface Known {
  stamp: string | null
  /** `null` where the file is missing or unreadable. */
  text: string | null
  /** Where its links lead. `null` where it is missing. */
  real: string | null
  layer: Layer
}

/** Reads every scope into layers, parsing a file only when it has changed. Calls must not overlap. */
export class Sources {
  readonly #root: string
  readonly #policyFolders: readonly string[]
  readonly #places: readonly Place[]
  readonly #known = new Map<string, Known>()
  #flagLayers: Layer[] = []
  #flagFile: Place | null = null
  #policyParts: string[] = []

  constructor(root: string, policyFolders: readonly string[], places: readonly Place[]) {
    this.#root = root
    this.#policyFolders = policyFolders
    this.#places = places
  }

  setFlags({ allowedTools, disallowedTools, addDirs, settings }: SettingsFlags): void {
    const isText = settings !== undefined && !path.isAbsolute(settings)
    const texts = {
      '--allowedTools': JSON.stringify({ permissions: { allow: allowedTools } }),
      '--disallowedTools': JSON.stringify({ permissions: { deny: disallowedTools } }),
      '--add-dir': JSON.stringify({ permissions: { additionalDirectories: addDirs } }),
      '--settings': isText ? settings.replace(/^\ufeff/, '') : '',
    }
    this.#flagLayers = Object.entries(texts).map(([flag, text]) =>
      failingClosed(parseLayer(settingsPlace('flags', flag, this.#root), text), undefined),
    )
    this.#flagFile = settings && !isText ? settingsPlace('flags', settings, path.dirname(settings)) : null
  }

  /** Every path at which a change matters. A last part of `*` is any name. */
  get paths(): string[] {
    return [
      ...this.#policyFolders.flatMap((folder) => [
        path.join(folder, POLICY_FILE),
        path.join(folder, POLICY_PARTS, '*'),
      ]),
      ...this.#policyParts,
      ...(this.#flagFile ? [this.#flagFile.file] : []),
      ...this.#places.map((place) => place.file),
    ]
  }

  /** Highest precedence first. */
  async read(): Promise<Layer[]> {
    const flagLayers = this.#flagLayers
    const [policy, flagFile, own] = await Promise.all([
      this.#readPolicy(),
      this.#flagFile && this.#readFile(this.#flagFile),
      Promise.all(this.#places.map((place) => this.#readFile(place))),
    ])
    return [...policy, ...flagLayers, ...(flagFile ? [flagFile.layer] : []), ...withoutRepeats(own)]
  }

  /** Only the first folder that holds anything counts. Its later parts override the earlier. */
  async #readPolicy(): Promise<Layer[]> {
    const placeOf = (file: string): Place => settingsPlace('managed', file, this.#root)
    for (const folder of this.#policyFolders) {
      const parts = path.join(folder, POLICY_PARTS)
      const unlisted: Layer[] = []
      try {
        this.#policyParts = ((await unlessMissing(readdir(parts))) ?? [])
          .filter((name) => name.endsWith('.json') && !name.startsWith('.'))
          .sort()
          .map((name) => path.join(parts, name))
      } catch (error) {
        this.#policyParts = this.#policyParts.filter((file) => path.dirname(file) === parts)
        unlisted.push(failingClosed(unreadableLayer(placeOf(parts), errorMessage(error)), undefined))
      }
      const files = [path.join(folder, POLICY_FILE), ...this.#policyParts].reverse()
      const found = await Promise.all(files.map((file) => this.#readFile(placeOf(file))))
      const layers = [...unlisted, ...found.filter(({ real }) => real !== null).map(({ layer }) => layer)]
      if (layers.length > 0) return layers
    }
    return []
  }

  async #readFile(place: Place): Promise<Known> {
    const id = `${place.scope} ${place.file}`
    const earlier = this.#known.get(id)
    const stamp = await readStamp(place.file)
    if (earlier && stamp !== null && stamp === earlier.stamp) return earlier
    const known = await readAfresh(place, stamp, earlier)
    this.#known.set(id, known)
    return known
  }
}

async function readAfresh(place: Place, stamp: string | null, earlier: Known | undefined): Promise<Known> {
  const lastRead = earlier?.real ? earlier.layer : undefined
  try {
    let file = await readSettingsFile(place.file)
    if (earlier?.text && !file?.text) file = await sleep(REFILL_MS).then(() => readSettingsFile(place.file))
    if (!file && place.scope === 'flags') throw new Error('there is no such file')
    if (!file) return { stamp, text: null, real: null, layer: parseLayer(place, '') }

    const { text } = file
    const layer = text === earlier?.text ? earlier.layer : failingClosed(parseFile(place, file), lastRead)
    return { stamp, text, real: await realPath(place.file), layer }
  } catch (error) {
    const layer = failingClosed(unreadableLayer(place, errorMessage(error)), lastRead)
    // The cause may pass, as a lack of file handles does, with no change to the file.
    return { stamp: null, text: null, real: await realPath(place.file).catch(() => place.file), layer }
  }
}

/** A file with two names counts once. In the home folder the project's file is the user's own. */
function withoutRepeats(files: readonly Known[]): Layer[] {
  const usersFirst = files.toSorted(
    (a, b) => Number(isProjects(a.layer.place)) - Number(isProjects(b.layer.place)),
  )
  const firstLike = ({ real, layer }: Known): Known | undefined =>
    usersFirst.find((other) => other.real === real && other.layer.place.format === layer.place.format)
  return files.filter((file) => file.real !== null && firstLike(file) === file).map(({ layer }) => layer)
}
