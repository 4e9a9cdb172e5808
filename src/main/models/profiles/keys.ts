import { z } from 'zod'
import type { ModelStatus } from '#contract/app-state'
import { Keychain, type KeyStore } from '../../system/secrets/keychain'
import type { Secrets } from '../../system/secrets/secrets'

/** Where a key was when its endpoint was saved. It tells a lost key from a server that needs none. */
export const keySourceSchema = z.enum(['none', 'environment', 'keychain', 'memory'])
type KeySource = z.infer<typeof keySourceSchema>

export interface Key {
  /** Empty when there is none, or it is lost. */
  value: string
  source: ModelStatus['key']
}

/** The keys of this process, each bound to one origin and given out for no other. */
export class Keys {
  readonly #keychain: KeyStore
  readonly #secrets: Secrets
  readonly #held = new Map<string, Key>()

  constructor(secrets: Secrets, keychain: KeyStore = new Keychain()) {
    this.#keychain = keychain
    this.#secrets = secrets
  }

  /** Uses this key for the origin from now on, without storing it. */
  hold(origin: string, key: Key): void {
    this.#secrets.add(key.value)
    this.#held.set(origin, key)
  }

  /** `saved` is where the origin's stored profile left its key. The keychain is asked only if it is there. */
  async find(origin: string, saved: KeySource = 'none'): Promise<Key> {
    const held = this.#held.get(origin)
    if (held) return held
    if (saved === 'none') return { value: '', source: 'none' }

    const value = saved === 'keychain' ? await this.#keychain.get(origin) : null
    if (!value) return { value: '', source: 'lost' }
    // A key that was saved while the keychain was answering is the newer one.
    if (!this.#held.has(origin)) this.hold(origin, { value, source: 'keychain' })
    return this.find(origin)
  }

  /** Replaces the origin's key, or removes it when `value` is empty, and says where it now is. */
  async store(origin: string, value: string, saved: KeySource = 'none'): Promise<KeySource> {
    if (!value && saved === 'keychain') await this.#keychain.delete(origin)
    const source = !value ? 'none' : (await this.#keychain.set(origin, value)) ? 'keychain' : 'memory'
    this.hold(origin, { value, source })
    return source
  }
}
