import { useEffect } from 'react'
import { z } from 'zod'
import { create, type StoreApi, type UseBoundStore } from 'zustand'
import { useShallow } from 'zustand/react/shallow'
import { logError } from './bridge'
import { DRAFT_PREFIX, migrateDrafts } from './released-drafts'

/** What a draft belongs to. With a session's id first, the draft is deleted with that session. */
export type DraftKey = string | readonly string[]

interface Kept<Value> {
  value: Value
  /** The saved value that the typing started from, as JSON. */
  base?: string
}

interface DraftOptions<Value> {
  /** Blanks the keys, passwords and the like in a value. Only the result is written to disk. */
  withoutSecrets?: (value: Value) => Value
}

/** The drafts of one kind of form. */
export interface Drafts<Value> {
  store: UseBoundStore<StoreApi<Record<string, Kept<Value> | undefined>>>
  withoutSecrets: (value: Value) => Value
  get: (key: DraftKey) => Value | undefined
  /** `undefined` deletes the draft. */
  set: (key: DraftKey, value: Value | undefined, base?: string) => void
}

const SEPARATOR = '\0'
/** A longer draft is written twice a second and not with each key, so that typing stays quick. */
const LONG_DRAFT_CHARS = 100_000
const LONG_DRAFT_DELAY_MS = 500

const droppers: ((owner: string) => void)[] = []
/** By item of the storage: the writes that wait. */
const delayed = new Map<string, (() => string) | undefined>()

export function joinKey(key: DraftKey): string {
  return typeof key === 'string' ? key : key.join(SEPARATOR)
}

/** The same for equal values, in whatever order their fields were set. */
function toComparable(value: unknown): string {
  return JSON.stringify(value, (_name, part: unknown) =>
    part && typeof part === 'object' && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([one], [other]) => (one < other ? -1 : 1)))
      : part,
  )
}

function isOwnedBy(key: string, owner: string): boolean {
  return key.split(SEPARATOR, 1)[0] === owner
}

function flush(item: string): void {
  const serialize = delayed.get(item)
  delayed.delete(item)
  if (serialize) write(item, serialize)
}

function write(item: string, serialize: () => string): void {
  if (delayed.has(item)) return void delayed.set(item, serialize)
  const text = serialize()
  try {
    localStorage.setItem(item, text)
  } catch (error) {
    // Over the storage quota, the draft stays in memory.
    logError(error)
  }
  if (text.length < LONG_DRAFT_CHARS) return
  delayed.set(item, undefined)
  setTimeout(() => flush(item), LONG_DRAFT_DELAY_MS)
}

function remove(item: string): void {
  delayed.delete(item)
  localStorage.removeItem(item)
}

function readAll<Value>(prefix: string, value: z.ZodType<Value>): Record<string, Kept<Value>> {
  const schema = z.object({ version: z.literal(1), value, base: z.string().optional() })
  const all: Record<string, Kept<Value>> = {}
  for (const item of Object.keys(localStorage).filter((name) => name.startsWith(prefix))) {
    try {
      all[item.slice(prefix.length)] = schema.parse(JSON.parse(localStorage.getItem(item) ?? ''))
    } catch {
      // The error would quote the user's text.
      logError(new Error(`A draft under "${prefix}" cannot be read, and is left as it is.`))
    }
  }
  return all
}

migrateDrafts(localStorage)
window.addEventListener('pagehide', () => Array.from(delayed.keys()).forEach(flush))

/**
 * Every form keeps what is typed here, so that it outlasts the form, a crash and a restart. Call this once, at the top
 * of a module. `name` and `schema` are a stored format.
 */
export function defineDrafts<Value>(
  name: string,
  schema: z.ZodType<Value>,
  { withoutSecrets = (value) => value }: DraftOptions<Value> = {},
): Drafts<Value> {
  const prefix = `${DRAFT_PREFIX}${name}:`
  const store = create<Record<string, Kept<Value> | undefined>>(() => readAll(prefix, schema))

  function set(key: DraftKey, value: Value | undefined, base?: string): void {
    const id = joinKey(key)
    const stored = value === undefined ? undefined : withoutSecrets(value)
    const isOnlySecrets = stored !== value && toComparable(stored) === base
    if (stored === undefined || isOnlySecrets) remove(prefix + id)
    else write(prefix + id, () => JSON.stringify({ version: 1, value: stored, base }))
    store.setState(
      ({ [id]: _old, ...others }) => (value === undefined ? others : { ...others, [id]: { value, base } }),
      true,
    )
  }

  droppers.push((owner) => {
    for (const id of Object.keys(store.getState())) if (isOwnedBy(id, owner)) set(id, undefined)
  })
  return { store, withoutSecrets, set, get: (key) => store.getState()[joinKey(key)]?.value }
}

/** Deletes every draft whose key starts with `owner`, also of forms whose code has not loaded. */
export function dropDrafts(owner: string): void {
  for (const drop of droppers) drop(owner)
  for (const item of Object.keys(localStorage).filter((name) => name.startsWith(DRAFT_PREFIX))) {
    if (isOwnedBy(item.slice(item.indexOf(':', DRAFT_PREFIX.length) + 1), owner)) remove(item)
  }
}

/** A draft as it is, or `undefined` where there is none. */
export function useDraftValue<Value>(drafts: Drafts<Value>, key: DraftKey): Value | undefined {
  return drafts.store((all) => all[joinKey(key)]?.value)
}

/** The rest of each key that starts with `owner`. */
export function useDraftNames<Value>(drafts: Drafts<Value>, owner: string): string[] {
  return drafts.store(
    useShallow((all) =>
      Object.keys(all).flatMap((id) => (isOwnedBy(id, owner) ? id.slice(owner.length + 1) : [])),
    ),
  )
}

export interface Draft<Value> {
  /** What was typed, or else the saved value. */
  value: Value
  set: (value: Value) => void
  /** Sets some fields of an object. */
  change: (fields: Partial<Value>) => void
  isEdited: boolean
  /** The saved value has changed since the typing began, so saving would replace something newer. */
  isOutdated: boolean
  /** Takes the saved value as seen, and keeps the typed one. */
  keep: () => void
  /** Like `discard`, for a form that stays open: text that was typed while `value` was being sent stays. */
  finish: () => void
  /** Call it once the value is saved or sent, or when the user discards it. Never when a form only closes. */
  discard: () => void
}

/** In place of `useState` for what a user types. `saved` is what the form shows until then. */
export function useDraft<Value>(drafts: Drafts<Value>, key: DraftKey, saved: Value): Draft<Value> {
  const id = joinKey(key)
  const kept = drafts.store((all) => all[id])
  const base = toComparable(drafts.withoutSecrets(saved))
  const differs = (value: Value): boolean => toComparable(value) !== toComparable(saved)
  const isEdited = kept !== undefined && differs(kept.value)

  // A draft that the saved value has caught up with must not come back at the next change.
  useEffect(() => {
    if (kept?.base !== undefined && !isEdited && drafts.get(id) === kept.value) drafts.set(id, undefined)
  }, [drafts, id, kept, isEdited])

  function set(value: Value): void {
    const startedFrom = isEdited ? drafts.store.getState()[id]?.base : undefined
    drafts.set(id, differs(value) ? value : undefined, startedFrom ?? base)
  }

  return {
    value: kept ? kept.value : saved,
    set,
    change: (fields) => set({ ...(drafts.get(id) ?? saved), ...fields }),
    isEdited,
    isOutdated: isEdited && kept.base !== undefined && kept.base !== base,
    keep: () => drafts.set(id, drafts.get(id), base),
    finish: () => (drafts.get(id) === kept?.value ? drafts.set(id, undefined) : undefined),
    discard: () => drafts.set(id, undefined),
  }
}
