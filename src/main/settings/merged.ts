import type { TrustItem } from '#contract/permissions'
import type { Key } from './keys'
import type { Entry, Layer } from './layer'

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

  /** From the highest scope that has one. */
  value<Value>(key: Key<Value>): Value | undefined {
    return this.entries(key)[0]?.value
  }
}
