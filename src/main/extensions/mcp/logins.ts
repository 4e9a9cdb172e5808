import { z } from 'zod'
import { parseJson } from '#contract/json'
import { Keychain, type KeyStore } from '../../system/secrets/keychain'
import type { Secrets } from '../../system/secrets/secrets'

const loginSchema = z.object({
  version: z.literal(1),
  redirect: z.string(),
  /** The scopes that were asked for. */
  scope: z.string().optional(),
  client: z.looseObject({ client_id: z.string(), client_secret: z.string().optional() }).optional(),
  tokens: z
    .looseObject({ access_token: z.string(), token_type: z.string(), refresh_token: z.string().optional() })
    .optional(),
})
export type Login = z.infer<typeof loginSchema>

export function parseLogin(text: string | null): Login | null {
  return loginSchema.safeParse(parseJson(text ?? '')).data ?? null
}

/** A server has refused a request until the user signs in. */
export class LoginNeeded extends Error {}

/** OAuth tokens and client secrets by server address: in the keychain, or without one until the app quits. */
export class Logins {
  readonly #held = new Map<string, Login | null>()
  /** What the keychain held when it was last read or written. */
  readonly #stored = new Map<string, string | null>()
  readonly #clientSecrets = new Map<string, string>()

  constructor(
    private readonly secrets: Secrets,
    private readonly keychain: KeyStore = new Keychain(),
  ) {}

  has(url: string): boolean {
    return this.#held.get(url)?.tokens !== undefined
  }

  async find(url: string): Promise<Login | null> {
    return this.#held.has(url) ? (this.#held.get(url) ?? null) : this.reload(url)
  }

  /** Takes a login that another process has saved meanwhile. */
  async reload(url: string): Promise<Login | null> {
    const before = this.#held.get(url)
    const text = await this.keychain.get(`mcp ${url}`)
    const isNews = before === undefined || (text !== null && text !== this.#stored.get(url))
    if (isNews && before === this.#held.get(url)) {
      this.#stored.set(url, text)
      this.#hold(url, parseLogin(text))
    }
    return this.#held.get(url) ?? null
  }

  /** Returns whether the login was stored in the keychain. */
  async save(url: string, login: Login): Promise<boolean> {
    this.#hold(url, login)
    const text = JSON.stringify(login)
    const isStored = await this.keychain.set(`mcp ${url}`, text)
    if (isStored) this.#stored.set(url, text)
    return isStored
  }

  async forget(url: string): Promise<void> {
    this.#hold(url, null)
    await this.keychain.delete(`mcp ${url}`)
  }

  async findClientSecret(url: string, clientId: string): Promise<string | null> {
    const account = `mcp-client ${clientId} ${url}`
    const secret = this.#clientSecrets.get(account) ?? (await this.keychain.get(account))
    this.#concealClientSecret(secret ?? '')
    return secret
  }

  async saveClientSecret(url: string, clientId: string, secret: string): Promise<void> {
    const account = `mcp-client ${clientId} ${url}`
    this.#concealClientSecret(secret)
    this.#clientSecrets.set(account, secret)
    await this.keychain.set(account, secret)
  }

  /** Not as one of Coppice's own keys, which leave the environment: the next sign-in may read it from there. */
  #concealClientSecret(secret: string): void {
    this.secrets.addVariables([['CLIENT_SECRET', secret]])
  }

  #hold(url: string, login: Login | null): void {
    const { tokens, client } = login ?? {}
    for (const token of [tokens?.access_token, tokens?.refresh_token]) this.secrets.add(token ?? '')
    this.#concealClientSecret(client?.client_secret ?? '')
    this.#held.set(url, login)
  }
}
