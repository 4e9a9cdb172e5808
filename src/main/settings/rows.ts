// The kinds of row that the table in settings.ts is made of.
import { z } from 'zod'
import type { Mode, TrustItem } from '#contract/permissions'
import type { PathPattern } from '../system/fs/path-patterns'
import type { Entry, Key, Layer, Locations, Merged } from './entries'
import type { MemoryFolders } from './memory-files'
import { type Checkouts, isFromProject } from './places'
import type { FolderTrust } from './trust'

/** What the command line adds to the files. Paths are absolute. */
export interface SettingsFlags {
  /** Trusts whatever the project's files hold, for this run. */
  trust?: boolean
  allowedTools?: string[]
  disallowedTools?: string[]
  addDirs?: string[]
  permissionMode?: Mode
  /** `--settings`: the path of a file, or JSON text. */
  settings?: string
}

/** All that the settings depend on. */
export interface Inputs extends Checkouts {
  layers: Layer[]
  locations: Locations
  trust: FolderTrust
  /** The fields of the project's skills and agents that need trust. */
  definitionItems: readonly TrustItem[]
  flags: SettingsFlags
  policyFolders: readonly string[]
  homes: readonly string[]
  memoryFolders: MemoryFolders
  environment: NodeJS.ProcessEnv
}

export interface Context extends Inputs {
  merged: Merged
  isTrusted: boolean
}

/** One field of the resolved settings, with the keys that are read for it. */
export interface Row<Result = unknown> {
  keys: readonly Key[]
  resolve(context: Context): Result
}

export type Resolved<Of extends Row> = ReturnType<Of['resolve']>
export type Setting<Value, Result = Value> = Key<Value> & Row<Result>
type Combine<Value, Result> = (entries: Entry<Value>[], context: Context) => Result
type Options<Value> = Partial<Omit<Key<Value>, 'name'>>
type FlagOptions = Options<boolean> & { combine?: Combine<boolean, boolean> }

export const POLICY = ['managed'] as const
export const NOT_PROJECTS = ['managed', 'flags', 'user'] as const

/** U+FFFD is what is left of bytes that could not be decoded, so it would match nothing that was meant. */
export const textSchema = z.string().regex(/^(?=\s*\S)[^\0\ufffd]*$/)
/** `"C:\temp"` is valid JSON, but it holds a tab and not the path that was meant. */
export const lineSchema = textSchema.regex(/^\P{Cc}*$/u)

/** Any key. `combine` gets the entries that count, highest precedence first, and gives the default for none. */
export function setting<Value, Result>(
  key: NoInfer<Key<Value>> & { schema: z.ZodType<Value>; combine: Combine<NoInfer<Value>, Result> },
): Setting<Value, Result> {
  const row: Setting<Value, Result> = {
    ...key,
    get keys() {
      return key.policyOnlyIf ? [row, key.policyOnlyIf] : [row]
    },
    resolve: (context) => key.combine(context.merged.entries(row), context),
  }
  return row
}

/** The highest scope decides. */
export function highest<const Default>(
  fallback: Default,
): <Value>(entries: Entry<Value>[]) => Value | Default {
  return ([first]) => (first ? first.value : fallback)
}

/** For a `map`: the highest scope decides each name. */
export function byName<Value>(entries: Entry<Value>[]): Record<string, Value> {
  return Object.fromEntries(entries.map(({ name, value }) => [name, value] as const).reverse())
}

/**
 * The members of all lists, or `null` where there is no list. A longer list allows more, so under `own` a project's
 * lists count only where there is no other, and under `policy` the same holds for all but the policy's.
 */
export function joinLists<Member>(entries: Entry<Member[]>[], prefer?: 'own' | 'policy'): Member[] | null {
  const lists = [
    entries.filter(({ place }) => prefer === 'policy' && place.scope === 'managed'),
    entries.filter(({ place }) => prefer && !isFromProject(place)),
    entries,
  ].find((found) => found.length > 0)
  return lists?.flatMap(({ value }) => value) ?? null
}

/** A boolean. In a project's file, any value but `strictest` needs trust. */
export function flag(
  name: string,
  options: FlagOptions & { default: boolean; strictest: boolean },
): Setting<boolean> {
  const kind = name.startsWith('sandbox.') ? 'sandbox' : 'setting'
  return setting({
    name,
    schema: z.boolean(),
    needsTrust: (value) => (value === options.strictest ? null : kind),
    combine: highest(options.default),
    ...options,
  })
}

/** A boolean that restricts when it is on. The default is off. */
export function restriction(name: string, options: FlagOptions = {}): Setting<boolean> {
  return flag(name, { default: false, restricts: true, ...options, strictest: true })
}

/** A list of lines that either grants something, and needs trust, or restricts. */
export type ListOptions = Options<string> & ({ grants: TrustItem['kind'] } | { restricts: true })

export function listKey(name: string, options: ListOptions): Key<string> {
  const needsTrust = (): TrustItem['kind'] | null => ('grants' in options ? options.grants : null)
  return { name, shape: 'list', schema: lineSchema, needsTrust, ...options }
}

/** The lines of all scopes add up. */
export function list(name: string, options: ListOptions): Setting<string, string[]> {
  return setting({
    ...listKey(name, options),
    combine: (entries) => [...new Set(entries.map(({ value }) => value.trim()))],
  })
}

/** The paths of all scopes add up. Links are followed. */
export function paths(name: string, options: ListOptions): Setting<string, PathPattern[]> {
  return setting({
    path: 'pattern',
    ...listKey(name, options),
    combine(entries, { locations }) {
      const all = entries.flatMap((entry) => locations.get(entry) ?? [])
      return [...new Map(all.map((location) => [JSON.stringify(location), location])).values()]
    },
  })
}

/** A restriction that is one entry for the whole list, since an empty list differs from no list. */
export function wholeList<Member>(
  name: string,
  member: z.ZodType<Member>,
  options: NoInfer<Options<Member[]> & { combine?: Combine<Member[], Member[] | null> }> = {},
): Row<Member[] | null> {
  const key = { name, schema: z.array(member), needsTrust: () => null, restricts: true }
  return setting<Member[], Member[] | null>({ ...key, combine: (entries) => joinLists(entries), ...options })
}

/** For a list whose absence means the same as an empty list. */
export function orEmpty<Member>(row: Row<Member[] | null>): Row<Member[]> {
  return derived(row, (members) => members ?? [])
}

type Group<Rows extends Record<string, Row>> = { [Name in keyof Rows]: Resolved<Rows[Name]> }

/** An object with a field for each row. */
export function group<Rows extends Record<string, Row>>(rows: Rows): Row<Group<Rows>> {
  const named = Object.entries(rows)
  return computed(
    (context) => Object.fromEntries(named.map(([name, row]) => [name, row.resolve(context)])) as Group<Rows>,
    named.flatMap(([, row]) => row.keys),
  )
}

/** The lists of several rows, one after another. */
export function concat<Member>(...rows: Row<Member[]>[]): Row<Member[]> {
  return computed(
    (context) => rows.flatMap((row) => row.resolve(context)),
    rows.flatMap((row) => row.keys),
  )
}

export function derived<From, Result>(
  row: Row<From>,
  derive: (value: From, context: Context) => Result,
): Row<Result> {
  return computed((context) => derive(row.resolve(context), context), row.keys)
}

/** `keys` are those that `resolve` reads and no other row has. */
export function computed<Result>(
  resolve: (context: Context) => Result,
  keys: readonly Key[] = [],
): Row<Result> {
  return { keys, resolve }
}
