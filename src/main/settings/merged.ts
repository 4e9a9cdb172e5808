import type { TrustItem } from '#contract/permissions'
import type { Key } from './keys'
import type { Entry, Layer } from './layer'
import { isProjects } from './places'

/** Every scope's entries by key, highest precedence first, without those that wait for trust. */
export class Merged {
  readonly #entries: readonly Entry[]
  readonly #untrusted: ReadonlyMap<Entry, TrustItem>

  constructor(layers: readonly Layer[], untrusted: ReadonlyMap<Entry, TrustItem>) {
    this.#entries = layers.flatMap((layer) => layer.entries)
    this.#untrusted = untrusted
  }

  /** With the untrusted ones, so only for showing. */
  written<Value>(key: Key<Value>): Entry<Value>[] {
    return this.#entries.filter((entry): entry is Entry<Value> => entry.key === key)
  }

  entries<Value>(key: Key<Value>): Entry<Value>[] {
    return this.written(key).filter((entry) => !this.#untrusted.has(entry))
  }

  /**
   * The members of all lists, or `null` where there is no list. A longer list allows more, so under `own` a
   * project's lists count only where there is no other, and under `policy` the same holds for all but the policy's.
   */
  allowlist<Member>(keys: readonly Key<Member[]>[], prefers: 'joined' | 'own' | 'policy'): Member[] | null {
    const all = keys.flatMap((key) => this.entries(key))
    const lists = [
      all.filter(({ place }) => prefers === 'policy' && place.scope === 'managed'),
      all.filter(({ place }) => prefers !== 'joined' && !isProjects(place)),
      all,
    ].find((found) => found.length > 0)
    return lists?.flatMap(({ value }) => value) ?? null
  }

  /** From the highest scope that has one. */
  value<Value>(key: Key<Value>): Value | undefined {
    return this.entries(key)[0]?.value
  }
}
