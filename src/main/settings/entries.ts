import path from 'node:path'
import type { z } from 'zod'
import type { SettingsProblem, TrustItem } from '#contract/permissions'
import type { PathPattern } from '../system/fs/path-patterns'
import { isInside } from '../system/fs/paths'
import { realPath } from '../system/fs/real-path'
import { type Checkouts, isImposed, type Place } from './places'

/** How one key of a settings file is read and checked. */
export interface Key<Value = unknown> {
  /** With dots between the levels. The name is part of stored trust ids, as is the parsed value. */
  name: string
  /** The kind of file that holds the key. The default is `settings`. */
  format?: Place['format']
  /** A `list` or `map` gives an entry for each member, and `hooks` for each handler. Otherwise there is one entry. */
  shape?: 'list' | 'map' | 'hooks'
  /** The schema of one entry. */
  schema: z.ZodType<Value>
  /** The section of the trust dialog for a project's value, or `null` for a value that grants nothing. */
  needsTrust(value: Value): TrustItem['kind'] | null
  /** The line in the trust dialog. The default is `name: value`. `target` is where a path leads. */
  describe?(entry: Entry<Value>, target: string | undefined): string | string[]
  /** A wrong value may hide a restriction, so the file blocks until it is fixed. */
  restricts?: boolean
  /** Used in place of a value that cannot be read. */
  strictest?: Value
  /** `strictest` would refuse commands, so for a file that was never readable it is assumed only in the policy. */
  refusesCommands?: boolean
  /** The key is ignored in any other scope. */
  scopes?: readonly Place['scope'][]
  /** While this flag is on, only the policy's entries count. */
  policyOnlyIf?: Key<boolean>
  /** Whether a project's files may hold this entry at all. */
  isAllowedInProjects?(value: Value, name: string): boolean
  /** The names that a `map` accepts. */
  names?: RegExp
  isRule?: boolean
  /** How a wrong value is reported. The default is `value`. */
  problem?: SettingsProblem['kind']
  /** The value is a path. Only a `pattern` has wildcards, and a relative `folder` starts at the project. */
  path?: 'pattern' | 'exact' | 'folder'
  /** Coppice cannot obey this restriction, so a file that turns it on blocks. */
  isUnsupported?: boolean
  /** Nothing acts on the key, so it is named among the ignored ones. */
  isUnused?: boolean
}

/** A single value, or one member of a list or map. */
export interface Entry<Value = unknown> {
  place: Place
  key: Key<Value>
  /** The member's name in a map, or a hook's event. Otherwise empty. */
  name: string
  value: Value
}

/** What one file or flag holds. */
export interface Layer {
  place: Place
  entries: Entry[]
  problems: SettingsProblem[]
  /** The keys in the file that nothing acts on. */
  ignored?: string[]
  /** The file could not be read or parsed, so `entries` may be incomplete. */
  isBroken: boolean
}

/** Equal entries give the same text, however their files are laid out. */
export function serializeEntry({ key, name, value }: Entry): string {
  return JSON.stringify([key.name, name, value], (_, part: unknown) =>
    typeof part === 'object' && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  )
}

export function mayHideRestriction(layer: Layer): boolean {
  return layer.isBroken || layer.problems.some((problem) => problem.isBlocking)
}

/** Every scope's entries by key, highest precedence first. */
export class Merged {
  readonly #byKey = new Map<Key, Entry[]>()

  constructor(
    layers: readonly Layer[],
    readonly untrusted: ReadonlyMap<Entry, TrustItem> = new Map(),
  ) {
    for (const entry of layers.flatMap((layer) => layer.entries))
      if (!this.#byKey.get(entry.key)?.push(entry)) this.#byKey.set(entry.key, [entry])
  }

  /** Includes the entries that do not count, so use it only for display. */
  written<Value>(key: Key<Value>): Entry<Value>[] {
    return (this.#byKey.get(key) ?? []) as Entry<Value>[]
  }

  entries<Value>(key: Key<Value>): Entry<Value>[] {
    return this.written(key).filter((entry) => !this.untrusted.has(entry) && !this.isOverruled(entry))
  }

  /** From the highest scope that has a value. */
  value<Value>(key: Key<Value>): Value | undefined {
    return this.entries(key)[0]?.value
  }

  /** Whether the policy or a flag decides the value. */
  isFixed(key: Key): boolean {
    return isImposed(this.entries(key)[0]?.place.scope)
  }

  isOverruled({ key: { policyOnlyIf }, place }: Entry): boolean {
    return place.scope !== 'managed' && policyOnlyIf !== undefined && this.value(policyOnlyIf) === true
  }
}

/** Where the entries that name a path lead now. */
export type Locations = ReadonlyMap<Entry, PathPattern>

export async function locate(
  entries: readonly Entry[],
  { root, origin }: Checkouts,
  userHome: string,
): Promise<Locations> {
  const located = entries
    .filter(({ key }) => key.path)
    .map(async (entry): Promise<[Entry, PathPattern]> => {
      const isFolder = entry.key.path === 'folder'
      const parts = splitPath(String(entry.value))
      const firstWildcard = entry.key.path === 'pattern' ? parts.findIndex((part) => /[*?[]/.test(part)) : -1
      const rest = firstWildcard < 0 ? '' : parts.splice(firstWildcard).join('/')
      const start = parts[0] === '~' ? [userHome, ...parts.slice(1)] : parts
      const spelled = start.map((part) => `${part}/`).join('')
      const from = isFolder ? root : entry.place.base
      // From a worktree, `../shared` still means the project folder's neighbour.
      const literal =
        from === root && !path.isAbsolute(spelled) && !isInside(root, path.resolve(root, spelled))
          ? path.resolve(origin, spelled)
          : path.resolve(from, spelled)
      const base = await realPath(literal).catch(() => literal)
      return [entry, { base, pattern: rest === '' || rest === '**' ? '' : `/${rest}` }]
    })
  return new Map(await Promise.all(located))
}

function splitPath(written: string): string[] {
  if (process.platform !== 'win32') return written.split('/')
  // `/c/Users` and `//c/Users` are how these files spell `C:\Users`.
  return written.replace(/^\/\/?([a-z])(?=\/|$)/i, '$1:').split(/[\\/]/)
}
