import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import type { Client } from '@modelcontextprotocol/sdk/client/index.js'
import type { Prompt, Tool } from '@modelcontextprotocol/sdk/types.js'
import type { McpServerView } from '#contract/mcp'
import { errorMessage } from '#contract/errors'
import { logError, logged } from '../../system/log'
import { CONCEALED } from '../../system/secrets/secrets'
import { waitFor } from '../../system/waiting'
import type { ServerContext } from './connect'
import type { ServerDefinition } from './definition'

export const STARTUP_MS = 30_000
const RETRY_MS = [1000, 3000, 10_000]
/** A connection that has lasted this long was stable, so losing it resets the count of retries. */
const STABLE_MS = 60_000
const MAX_LOG_CHARACTERS = 20_000
const SHOWN_CHARACTERS = 300
const MAX_PAGES = 50

/** Follows a list's cursor to its end. */
export async function allPages<Item>(
  page: (cursor?: string) => Promise<[items: Item[], next: string | undefined]>,
): Promise<Item[]> {
  const all: Item[] = []
  for (let cursor: string | undefined, count = 0; count === 0 || (cursor && count < MAX_PAGES); count++) {
    const [items, next] = await page(cursor)
    all.push(...items)
    cursor = next
  }
  return all
}

/** A program that ends at once has usually printed the cause, among the lines of a stack trace. */
function findCause(printed: string): string {
  const lines = printed.trim().split(/\s*\n\s*/)
  const cause = lines.findLast((line) => /error\b.*: /i.test(line)) ?? lines.slice(-2).join(' ')
  return cause.slice(0, SHOWN_CHARACTERS)
}

/** The connection to one server, which reconnects when it is lost. */
export class McpServer {
  readonly addedAt = Date.now()
  state: McpServerView['state'] = 'connecting'
  failure: string | null = null
  log = ''
  instructions = ''
  /** The lists are kept when the connection is lost, since a call reconnects. */
  tools: Tool[] = []
  prompts: Prompt[] = []
  /** Resolves when the current attempt to connect has succeeded or failed. */
  attempt: Promise<void>
  readonly #closing = new AbortController()
  #signingIn = new AbortController()
  #expanded: ServerDefinition | null = null
  #client: Client | null = null
  #retries = 0

  constructor(
    readonly definition: ServerDefinition,
    private readonly context: ServerContext,
    private readonly onChange: () => void,
  ) {
    this.attempt = this.#connect()
  }

  get isLoggedIn(): boolean {
    return this.#expanded !== null && 'url' in this.#expanded && this.context.logins.has(this.#expanded.url)
  }

  reconnect(): Promise<void> {
    if (this.state === 'connecting') return this.attempt
    return (this.attempt = this.#connect())
  }

  /** Connects first if needed. A request is sent again only if the server says that the session has expired. */
  async use<Value>(
    work: (client: Client) => Promise<Value>,
    signal: AbortSignal,
    mayRepeat = true,
  ): Promise<Value> {
    if (this.state !== 'connected') await waitFor(this.reconnect(), null, signal)
    signal.throwIfAborted()
    const client = this.#client
    if (!client)
      throw new Error(
        `The MCP server ${this.definition.name} is not connected: ${this.failure} Tell the user to look at /mcp.`,
      )
    try {
      return await work(client)
    } catch (error) {
      const code = error instanceof Error && 'code' in error ? error.code : null
      const isExpired = code === 404 || (code === 400 && /session|initiali[sz]ed/i.test(errorMessage(error)))
      const { wantsLogin } = await import('./connect')
      if (this.#client === client && (isExpired || wantsLogin(error)))
        await waitFor(this.reconnect(), null, signal)
      if (isExpired && mayRepeat) return this.use(work, signal, false)
      throw new Error(this.#hideSecrets(errorMessage(error)))
    }
  }

  /** Gives the address at which the user signs in. */
  async login(): Promise<string | null> {
    const server = this.#expanded
    if (!server || server.type === 'stdio') return null
    const { signIn } = await import('./oauth')
    this.#signingIn.abort()
    const { signal } = (this.#signingIn = new AbortController())
    const log = (text: string): void => this.#appendLog(text)
    const { address, finished } = await signIn({ ...this.context, server, log }, signal)
    finished
      .then(() => this.reconnect())
      .catch((error: unknown) => signal.aborted || this.#fail('needs-login', errorMessage(error)))
    return address
  }

  async logout(): Promise<void> {
    if (this.#expanded && 'url' in this.#expanded) await this.context.logins.forget(this.#expanded.url)
    await this.reconnect()
  }

  async close(): Promise<void> {
    this.#closing.abort()
    this.#signingIn.abort()
    await this.attempt
    await this.#disconnect()
  }

  async #disconnect(): Promise<void> {
    const client = this.#client
    this.#client = null
    await client?.close().catch(logged('close the connection to an MCP server'))
  }

  async #connect(): Promise<void> {
    this.state = 'connecting'
    const { connect, expandDefinition, wantsLogin } = await import('./connect')
    const { signal } = this.#closing
    let output = ''
    try {
      this.onChange()
      await this.#disconnect()
      const environment = await this.context.environment()
      signal.throwIfAborted()
      this.#expanded = expandDefinition(this.definition, environment, this.context.root)
      const client = (this.#client = await connect(this.#expanded, {
        ...this.context,
        signal,
        limitMs: Number(environment.MCP_TIMEOUT) || STARTUP_MS,
        log: (text) => {
          if (this.state === 'connecting')
            output = this.#hideSecrets(output + text).slice(-MAX_LOG_CHARACTERS)
          this.#appendLog(text)
        },
        onListChanged: () =>
          void this.#list().catch((error: unknown) => this.#appendLog(`${errorMessage(error)}\n`)),
      }))
      const since = Date.now()
      client.onclose = () => {
        if (this.#client === client) this.#handleLoss(Date.now() - since > STABLE_MS)
      }
      this.instructions = client.getInstructions() ?? ''
      await this.#list()
      this.failure = null
      this.state = 'connected'
      this.onChange()
    } catch (error) {
      const causes = [errorMessage(error), this.definition.type === 'stdio' && findCause(output)]
      await this.#disconnect()
      if (wantsLogin(error)) return this.#fail('needs-login', 'It wants you to sign in.')
      this.#fail('failed', causes.filter(Boolean).join('. ').replaceAll('.. ', '. '))
      if (this.#retries > 0) this.#retryLater()
    }
  }

  async #list(): Promise<void> {
    const client = this.#client
    const offers = client?.getServerCapabilities()
    if (!client) return
    const options = { signal: this.#closing.signal, timeout: STARTUP_MS }
    if (offers?.tools)
      this.tools = await allPages((cursor) =>
        client.listTools({ cursor }, options).then((page) => [page.tools, page.nextCursor]),
      )
    if (offers?.prompts)
      this.prompts = await allPages<Prompt>((cursor) =>
        client.listPrompts({ cursor }, options).then((page) => [page.prompts, page.nextCursor]),
      ).catch((error: unknown) => {
        this.#appendLog(`${errorMessage(error)}\n`)
        return []
      })
    this.onChange()
  }

  #handleLoss(wasStable: boolean): void {
    this.#client = null
    if (this.state === 'connecting') return
    if (wasStable) this.#retries = 0
    this.#fail('failed', 'The connection was lost.')
    this.#retryLater()
  }

  #retryLater(): void {
    const delay = RETRY_MS[this.#retries++]
    if (delay === undefined) return
    sleep(delay, undefined, { signal: this.#closing.signal, ref: false })
      .then(() => (this.state === 'failed' ? this.reconnect() : undefined))
      .catch(
        (error: unknown) => this.#closing.signal.aborted || logError('reconnect to an MCP server', error),
      )
  }

  #fail(state: McpServerView['state'], cause: string): void {
    this.state = state
    this.failure = this.#hideSecrets(cause)
    this.onChange()
  }

  #appendLog(text: string): void {
    this.log = this.#hideSecrets(this.log + text).slice(-MAX_LOG_CHARACTERS)
  }

  /** A server may print the token that it was given. */
  #hideSecrets(text: string): string {
    const server = this.#expanded
    const given = Object.entries(!server ? {} : server.type === 'stdio' ? server.env : server.headers)
    const secrets = given.flatMap(([name, value]) =>
      /key|token|secret|passw|auth/i.test(name) && value.length >= 8
        ? value.replace(/^(Bearer|Basic) /, '')
        : [],
    )
    return secrets.reduce((shown, secret) => shown.replaceAll(secret, CONCEALED), text)
  }
}

/** The MCP servers of one project folder or worktree, which its sessions share. */
export class McpServers {
  readonly #closing = new Set<Promise<void>>()
  all: McpServer[] = []
  #isStarted = false
  #isClosed = false

  constructor(
    private readonly context: ServerContext,
    private readonly onChange: () => void,
  ) {}

  get isStarted(): boolean {
    return this.#isStarted
  }

  /** Connects what is new, in the background, and ends what has gone or changed. A subagent's server waits for that subagent. */
  follow(definitions: readonly ServerDefinition[], agent?: string): void {
    if (this.#isClosed) return
    const before = this.all
    this.#isStarted = true
    this.all = definitions.flatMap((definition) => {
      const known = before.find((server) => isDeepStrictEqual(server.definition, definition))
      if (known) return known
      return definition.agent && definition.agent !== agent
        ? []
        : new McpServer(definition, this.context, this.onChange)
    })
    for (const server of before.filter((one) => !this.all.includes(one))) {
      const closing = server.close().finally(() => this.#closing.delete(closing))
      this.#closing.add(closing)
    }
  }

  /** Waits for the servers that are connecting, until each has had this long since it was added. */
  async whenReady(limitMs: number, signal?: AbortSignal): Promise<void> {
    const left = ({ addedAt }: McpServer): number => addedAt + limitMs - Date.now()
    const connecting = this.all.filter((server) => server.state === 'connecting' && left(server) > 0)
    await Promise.all(connecting.map((server) => waitFor(server.attempt, left(server), signal)))
  }

  async close(): Promise<void> {
    this.follow([])
    this.#isClosed = true
    await Promise.all(this.#closing)
  }
}
