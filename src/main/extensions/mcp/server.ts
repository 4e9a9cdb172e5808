import { EventEmitter } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Client } from '@modelcontextprotocol/sdk/client/index.js'
import {
  describeServerFailure,
  type McpServerView,
  type ServerFailure,
  type ServerWarning,
} from '#contract/mcp'
import { errorMessage } from '#contract/errors'
import { logError, logged } from '../../system/log'
import { CONCEALED } from '../../system/secrets/secrets'
import { waitFor } from '../../system/waiting'
import type { ServerContext } from './connect'
import { listIgnoredFields, type ServerDefinition } from './definition'
import { readElicitation } from './elicitation'
import { listPrompts, listTools, type ServerPrompt, type ServerTool } from './listing'
import { LoginNeeded } from './logins'
import type { Challenge, SignIn } from './oauth'
import { OpenCalls } from './open-calls'

export const STARTUP_MS = 30_000
const RETRY_MS = [1000, 3000, 10_000]
/** A connection that has lasted this long was stable, so losing it resets the count of retries. */
const STABLE_MS = 60_000
const MAX_LOG_CHARACTERS = 20_000
const SHOWN_CHARACTERS = 300
const CALL_MS = 10 * 60_000
const SIGN_IN_MS = 5 * 60_000

interface SharedSignIn {
  /** The scopes that the server had asked for. */
  scope: string | undefined
  started: Promise<SignIn>
  ending: AbortController
  /** How many calls and buttons wait for it. */
  waiting: number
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
  cause: ServerFailure | null = null
  log = ''
  instructions = ''
  /** The lists are kept when the connection is lost, since a call reconnects. */
  tools: ServerTool[] = []
  prompts: ServerPrompt[] = []
  /** The server has refused a request for want of a sign-in or a scope. Other requests may still work. */
  needsLogin = false
  readonly calls: OpenCalls
  /** Resolves when the current attempt to connect has succeeded or failed. */
  attempt: Promise<void>
  readonly #closing = new AbortController()
  #signingIn: SharedSignIn | null = null
  #expanded: ServerDefinition | null = null
  #client: Client | null = null
  #retries = 0
  #challenge: Challenge = {}
  #unsetVariables: string[] = []
  #leftOutTools: string[] = []
  /** Tells of the pages on which the server has seen the user finish. */
  readonly #pages = new EventEmitter<{ completed: [elicitationId: string] }>()

  constructor(
    readonly definition: ServerDefinition,
    private readonly context: ServerContext,
    private readonly onChange: () => void,
  ) {
    this.calls = new OpenCalls(definition.timeout ?? CALL_MS)
    this.attempt = this.#connect()
  }

  get failure(): string | null {
    return this.cause && describeServerFailure(this.cause)
  }

  get isLoggedIn(): boolean {
    return this.#expanded !== null && 'url' in this.#expanded && this.context.logins.has(this.#expanded.url)
  }

  get warnings(): ServerWarning[] {
    const warnings = listIgnoredFields(this.definition)
    for (const detail of this.#unsetVariables) warnings.push({ kind: 'variable', detail })
    if (this.#leftOutTools.length > 0) warnings.push({ kind: 'tools', detail: this.#leftOutTools.join(', ') })
    const { error, scope = '' } = this.#challenge
    if (this.needsLogin && error === 'insufficient_scope') {
      const unpinned = this.#listUnpinnedScopes()
      warnings.push(unpinned ? { kind: 'pinned', detail: unpinned } : { kind: 'scope', detail: scope })
    }
    return warnings
  }

  reconnect(): Promise<void> {
    if (this.state === 'connecting') return this.attempt
    return (this.attempt = this.#connect())
  }

  /** Connects first if needed. A request is sent again only if the server has refused it for its session or token. */
  async use<Value>(
    work: (client: Client) => Promise<Value>,
    signal: AbortSignal,
    mayRepeat = true,
  ): Promise<Value> {
    if (this.state !== 'connected') await waitFor(this.reconnect(), null, signal)
    signal.throwIfAborted()
    const client = this.#client
    if (!client && this.needsLogin) throw this.#describeLoginNeeded()
    if (!client)
      throw new Error(
        `The MCP server ${this.definition.name} is not connected: ${this.failure} Tell the user to look at /mcp.`,
      )
    try {
      return await work(client)
    } catch (error) {
      const code = error instanceof Error && 'code' in error ? error.code : null
      const isExpired = code === 404 || (code === 400 && /session|initiali[sz]ed/i.test(errorMessage(error)))
      const [{ wantsLogin }, { MissingScope }] = await Promise.all([import('./connect'), import('./oauth')])
      const isRefused = wantsLogin(error) && !this.#hasOwnToken
      const hasLoadedLogin = isRefused && (await this.#loadLogin())
      // A new connection also runs the `headersHelper` again.
      const mayRecover =
        isExpired || hasLoadedLogin || (wantsLogin(error) && !(error instanceof MissingScope))
      if (mayRecover && mayRepeat) {
        if (this.#client === client) await waitFor(this.reconnect(), null, signal)
        return this.use(work, signal, false)
      }
      if (!isRefused) throw new Error(this.#hideSecrets(errorMessage(error)), { cause: error })
      this.needsLogin = true
      this.onChange()
      throw this.#describeLoginNeeded()
    }
  }

  /** Resolves when the server says that the user has finished on a page. Never, once the signal has aborted. */
  whenCompleted(elicitationId: string | undefined, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const listener = (id: string): void => (id === elicitationId ? resolve() : undefined)
      this.#pages.on('completed', listener)
      signal.addEventListener('abort', () => this.#pages.off('completed', listener))
    })
  }

  /** All who need the same access wait for one sign-in. It has finished once the server is connected again. */
  signIn(stop: AbortSignal): Promise<SignIn> {
    stop.throwIfAborted()
    const { scope } = this.#challenge
    if (!this.#signingIn || this.#signingIn.ending.signal.aborted || this.#signingIn.scope !== scope) {
      this.#signingIn?.ending.abort()
      const ending = new AbortController()
      const started = this.#startSignIn(ending.signal)
      const end = (): void => ending.abort()
      started.then(({ finished }) => finished).then(end, end)
      this.#signingIn = { scope, started, ending, waiting: 0 }
    }
    const shared = this.#signingIn
    shared.waiting += 1
    const leave = (): void => (--shared.waiting === 0 ? shared.ending.abort() : undefined)
    stop.addEventListener('abort', leave, { signal: shared.ending.signal })
    return shared.started
  }

  async #startSignIn(signal: AbortSignal): Promise<SignIn> {
    const { definition, context } = this
    const expanded = this.#expanded
    if (!expanded || expanded.type === 'stdio' || definition.type === 'stdio')
      throw new Error('Only a server with an address has a sign-in.')
    const { signIn } = await import('./oauth')
    const clientSecret =
      expanded.oauth.clientId &&
      (expanded.oauth.clientSecret ??
        (await context.logins.findClientSecret(definition.url, definition.oauth.clientId ?? '')) ??
        (await context.environment()).MCP_CLIENT_SECRET)
    const server = { ...expanded, oauth: { ...expanded.oauth, clientSecret } }
    const log = (text: string): void => this.#appendLog(text)
    const started = await signIn({ ...context, server, log }, this.#challenge, signal)
    return { ...started, finished: started.finished.then(() => this.attempt).then(() => this.reconnect()) }
  }

  /** Gives the address at which the user signs in. */
  async login(): Promise<string | null> {
    if (this.definition.type === 'stdio') return null
    const { address, finished } = await this.signIn(AbortSignal.timeout(SIGN_IN_MS))
    const own = this.#signingIn
    finished.catch((error: unknown) => {
      if (own === this.#signingIn) this.#fail(this.state, 'login-failed', errorMessage(error))
    })
    return address
  }

  async logout(): Promise<void> {
    if (this.#expanded && 'url' in this.#expanded) await this.context.logins.forget(this.#expanded.url)
    this.#challenge = {}
    this.#endSignIn()
    await this.reconnect()
  }

  async close(): Promise<void> {
    this.#closing.abort()
    this.#endSignIn()
    await this.attempt
    await this.#disconnect()
  }

  /** The definition's own `Authorization` header is sent in place of any sign-in. */
  get #hasOwnToken(): boolean {
    const { definition } = this
    return (
      'headers' in definition && Object.keys(definition.headers).some((name) => /^authorization$/i.test(name))
    )
  }

  /** Whether there was a login to load. The keychain is asked only when a server wants one, since it may prompt. */
  async #loadLogin(): Promise<boolean> {
    const server = this.#expanded
    if (!server || server.type === 'stdio' || this.isLoggedIn) return false
    return (await this.context.logins.find(server.url))?.tokens !== undefined
  }

  /** The scopes that the server lacks and that `oauth.scopes` keeps a sign-in from asking for. */
  #listUnpinnedScopes(): string {
    const { error, scope = '' } = this.#challenge
    const pinned = this.#expanded?.type === 'stdio' ? undefined : this.#expanded?.oauth.scopes
    if (!pinned || error !== 'insufficient_scope') return ''
    return scope
      .split(' ')
      .filter((name) => !pinned.split(/\s+/).includes(name))
      .join(' ')
  }

  #describeLoginNeeded(): Error {
    const server = `The MCP server ${this.definition.name}`
    const unpinned = this.#listUnpinnedScopes()
    return unpinned
      ? new Error(`${server} needs the scope ${unpinned}, which its oauth.scopes leaves out. Tell the user.`)
      : new LoginNeeded(`${server} wants a sign-in for this call. Tell the user to sign in from /mcp.`)
  }

  #endSignIn(): void {
    this.#signingIn?.ending.abort()
    this.#signingIn = null
  }

  async #disconnect(): Promise<void> {
    const client = this.#client
    this.#client = null
    await client?.close().catch(logged('close the connection to an MCP server'))
  }

  async #connect(): Promise<void> {
    this.state = 'connecting'
    this.needsLogin = false
    const { connect, expandDefinition, explainFailure, wantsLogin } = await import('./connect')
    const { signal } = this.#closing
    let output = ''
    try {
      this.onChange()
      await this.#disconnect()
      const environment = await this.context.environment()
      signal.throwIfAborted()
      const { server, unset } = expandDefinition(this.definition, environment, this.context.root)
      this.#expanded = server
      this.#unsetVariables = unset
      const client = (this.#client = await connect(server, {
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
        onChallenge: (challenge) => (this.#challenge = challenge),
        onElicitation: async (params, withdrawn) =>
          this.calls.ask(readElicitation(server.name, params), withdrawn),
        onCompleted: (id) => this.#pages.emit('completed', id),
      }))
      const since = Date.now()
      client.onclose = () => {
        if (this.#client === client) this.#handleLoss(Date.now() - since > STABLE_MS)
      }
      this.instructions = client.getInstructions() ?? ''
      await this.#list()
      this.cause = null
      this.state = 'connected'
      this.onChange()
    } catch (error) {
      const printed = this.definition.type === 'stdio' ? findCause(output) : ''
      await this.#disconnect()
      if (wantsLogin(error)) {
        if (this.#hasOwnToken) return this.#fail('failed', 'token')
        if (await this.#loadLogin()) return this.#connect()
        this.needsLogin = true
        return this.#fail('needs-login', 'login-wanted')
      }
      const { kind, detail } = explainFailure(error, this.definition, printed)
      this.#fail('failed', kind, detail)
      if (this.#retries > 0) this.#retryLater()
    }
  }

  async #list(): Promise<void> {
    const client = this.#client
    if (!client) return
    // The SDK never removes its listener from a signal, so each listing has a signal of its own.
    const options = { signal: AbortSignal.any([this.#closing.signal]), timeout: STARTUP_MS }
    const { tools, leftOut } = await listTools(client, options)
    this.tools = tools
    this.#leftOutTools = leftOut
    this.prompts = await listPrompts(client, options).catch((error: unknown) => {
      this.#appendLog(`${errorMessage(error)}\n`)
      return []
    })
    this.onChange()
  }

  #handleLoss(wasStable: boolean): void {
    this.#client = null
    if (this.state === 'connecting') return
    if (wasStable) this.#retries = 0
    this.#fail('failed', 'lost')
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

  #fail(state: McpServerView['state'], kind: ServerFailure['kind'], detail = ''): void {
    this.state = state
    this.cause = { kind, detail: this.#hideSecrets(detail) }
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
      /key|token|secret|passw|auth/i.test(name) && value.length >= 8 && !value.includes('${')
        ? value.replace(/^(Bearer|Basic) /, '')
        : [],
    )
    return secrets.reduce((shown, secret) => shown.replaceAll(secret, CONCEALED), text)
  }
}
