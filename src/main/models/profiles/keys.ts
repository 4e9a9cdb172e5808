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

/** The keys of this process, by their account in the keychain, which names the one origin that may get them. */
export class Keys {
  readonly #keychain: KeyStore
  readonly #secrets: Secrets
  readonly #held = new Map<string, Key>()

  constructor(secrets: Secrets, keychain: KeyStore = new Keychain()) {
    this.#keychain = keychain
    this.#secrets = secrets
  }

  /** `saved` is where the key was left. The keychain is asked only if it is there. */
  async find(account: string, saved: KeySource = 'none'): Promise<Key> {
    if (saved === 'none') return { value: '', source: 'none' }
    const held = this.#held.get(account)
    if (held) return held

    const value = saved === 'keychain' ? await this.#keychain.get(account) : null
    if (!value) return { value: '', source: 'lost' }
    // A key that was saved while the keychain was answering is the newer one.
    return this.#held.get(account) ?? this.#hold(account, { value, source: 'keychain' })
  }

  /** Where the key is, as far as is known without asking the keychain. */
  peek(account: string, saved: KeySource): Key['source'] {
    if (saved === 'none') return saved
    return this.#held.get(account)?.source ?? (saved === 'keychain' ? saved : 'lost')
  }

  /** Replaces the account's key, or removes it when `value` is empty, and says where it now is. */
  async store(account: string, value: string, saved: KeySource = 'none'): Promise<KeySource> {
    if (!value) {
      if (saved === 'keychain') await this.#keychain.delete(account)
      this.#held.delete(account)
      return 'none'
    }
    const source = (await this.#keychain.set(account, value)) ? 'keychain' : 'memory'
    this.#hold(account, { value, source })
    return source
  }

  #hold(account: string, key: Key): Key {
    this.#secrets.add(key.value)
    this.#held.set(account, key)
    return key
  }
}
