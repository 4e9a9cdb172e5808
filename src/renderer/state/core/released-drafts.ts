import { z } from 'zod'

export const DRAFT_PREFIX = 'typed:'

/** The drafts in one item of the storage, each as its kind, key and value. */
type Reader = (text: string, item: string) => [name: string, key: string, value: unknown][]

const byKey = z.record(z.string(), z.unknown())

function readTable(name: string, table: unknown): ReturnType<Reader> {
  return Object.entries(byKey.parse(table)).map(([key, value]) => [name, key, value])
}

function readState(text: string): Record<string, unknown> {
  return z.object({ state: byKey }).parse(JSON.parse(text)).state
}

function withoutChecksDrafts(text: string): string {
  return JSON.stringify({ state: { declined: readState(text).declined }, version: 0 })
}

/** Version 1 stored each kind of draft in a way of its own. `rest` gives what else the item holds. */
const RELEASED: [item: RegExp, read: Reader, rest?: (text: string) => string][] = [
  [/^checks$/, (text) => readTable('checks', readState(text).drafts ?? {}), withoutChecksDrafts],
  [/^draft:/, (text, item) => [['message', item.slice('draft:'.length), text]]],
  [/^comments$/, (text) => readTable('comments', readState(text))],
  [/^edits$/, (text) => readTable('edit', JSON.parse(text))],
  [/^goals$/, (text) => readTable('goal', readState(text))],
]

/** Moves what version 1 stored to today's items. An item that cannot be read or moved stays. */
export function migrateDrafts(storage: Storage): void {
  for (const item of Object.keys(storage)) {
    const [, read, rest] = RELEASED.find(([pattern]) => pattern.test(item)) ?? []
    if (!read) continue
    try {
      const text = storage.getItem(item) ?? ''
      for (const [name, key, value] of read(text, item))
        storage.setItem(`${DRAFT_PREFIX}${name}:${key}`, JSON.stringify({ version: 1, value }))
      if (rest) storage.setItem(item, rest(text))
      else storage.removeItem(item)
    } catch {
      // The next start tries again.
    }
  }
}
