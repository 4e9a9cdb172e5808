import { isDeepStrictEqual } from 'node:util'
import { describeServerWarning } from '#contract/mcp'
import { waitFor } from '../../system/waiting'
import type { ServerContext } from './connect'
import type { ServerDefinition } from './definition'
import { McpServer } from './server'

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

  describeWarnings(): string[] {
    return this.all.flatMap(({ definition, warnings }) =>
      warnings.map((warning) => `MCP server ${definition.name}: ${describeServerWarning(warning)}`),
    )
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
