import { isDeepStrictEqual } from 'node:util'
import { waitFor } from '../../system/waiting'
import type { ServerContext } from './connect'
import type { ServerDefinition } from './definition'
import { McpServer } from './server'

/** The MCP servers of one project folder or worktree, which its sessions share. */
export class McpServers {
  readonly #context: ServerContext
  readonly #onChange: () => void
  readonly #closing = new Set<Promise<void>>()
  #servers: { server: McpServer; since: number }[] = []
  #isStarted = false
  #isClosed = false

  constructor(context: ServerContext, onChange: () => void) {
    this.#context = context
    this.#onChange = onChange
  }

  get all(): McpServer[] {
    return this.#servers.map(({ server }) => server)
  }

  get isStarted(): boolean {
    return this.#isStarted
  }

  /** Connects what is new, in the background, and ends what has gone or changed. A subagent's server waits for that subagent. */
  follow(definitions: readonly ServerDefinition[], agent?: string): void {
    if (this.#isClosed) return
    const before = this.#servers
    this.#isStarted = true
    this.#servers = definitions.flatMap((definition) => {
      const known = before.find(({ server }) => isDeepStrictEqual(server.definition, definition))
      if (known ?? (definition.agent && definition.agent !== agent)) return known ?? []
      return { server: new McpServer(definition, this.#context, this.#onChange), since: Date.now() }
    })
    for (const { server } of before.filter((one) => !this.#servers.includes(one))) {
      const closing = server.close().finally(() => this.#closing.delete(closing))
      this.#closing.add(closing)
    }
  }

  /** Waits for the servers that are connecting, until each has had this long since it was added. */
  async whenReady(limitMs: number, signal?: AbortSignal): Promise<void> {
    const connecting = this.#servers.filter(
      ({ server, since }) => server.state === 'connecting' && Date.now() - since < limitMs,
    )
    await Promise.all(
      connecting.map(({ server, since }) => waitFor(server.attempt, since + limitMs - Date.now(), signal)),
    )
  }

  async close(): Promise<void> {
    this.follow([])
    this.#isClosed = true
    await Promise.all(this.#closing)
  }
}
