import { access } from 'node:fs/promises'
import path from 'node:path'
import type * as Keytar from 'keytar'
import { logged } from '../log'
import { waitFor } from '../waiting'

const SERVICE = 'Coppice'
/** Long enough to answer the system's unlock prompt. */
const TIME_LIMIT_MS = 30_000

export type KeyStore = Pick<Keychain, 'get' | 'set' | 'delete'>

/** The system's store for keys. If the store is missing, locked or silent, calls give no result and do not throw. */
export class Keychain {
  /** A call that never returns holds one of Node's few worker threads, so no more are made meanwhile. */
  #overdue = 0

  /** `null` when there is no such key, or no keychain to ask. */
  get(account: string): Promise<string | null> {
    return this.#ask((keytar) => keytar.getPassword(SERVICE, account))
  }

  /** Whether the key was stored. */
  async set(account: string, key: string): Promise<boolean> {
    return (await this.#ask((keytar) => keytar.setPassword(SERVICE, account, key).then(() => true))) ?? false
  }

  async delete(account: string): Promise<void> {
    await this.#ask((keytar) => keytar.deletePassword(SERVICE, account))
  }

  async #ask<Value>(question: (keytar: typeof Keytar) => Promise<Value>): Promise<Value | null> {
    if (this.#overdue > 0 || !(await canHaveKeyring())) return null

    // Loading fails on Linux without libsecret, which must not keep the app from starting.
    const answer = import('keytar')
      .then((loaded) => question(loaded.default))
      .catch(logged('use the keychain'))
    if ((await waitFor(answer, TIME_LIMIT_MS)) === 'done') return (await answer) ?? null
    this.#overdue += 1
    void answer.then(() => (this.#overdue -= 1))
    return null
  }
}

/** Without a session bus, libsecret would start one of its own, which outlives the app. */
async function canHaveKeyring(): Promise<boolean> {
  const { DBUS_SESSION_BUS_ADDRESS: bus, XDG_RUNTIME_DIR: runtime } = process.env
  if (process.platform !== 'linux' || bus) return true
  if (!runtime) return false
  return access(path.join(runtime, 'bus')).then(
    () => true,
    () => false,
  )
}
