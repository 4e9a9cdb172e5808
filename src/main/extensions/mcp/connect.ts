import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { WebSocketClientTransport } from '@modelcontextprotocol/sdk/client/websocket.js'
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js'
import {
  type JSONRPCMessage,
  ListRootsRequestSchema,
  LoggingMessageNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js'
import { z } from 'zod'
import { ReadBuffer, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js'
import { version } from '../../../../package.json'
import type { ProcessTree } from '../../system/process/process-tree'
import type { Processes } from '../../system/process/processes'
import { findProgram } from '../../system/process/programs'
import { runWithInput } from '../../system/process/run-program'
import type { Shell } from '../../system/shell/shell'
import { shellInvocation } from '../../system/shell/shell-invocation'
import type { Environment } from '../../system/shell/variables'
import { waitFor } from '../../system/waiting'
import type { RemoteServer, ServerDefinition } from './definition'
import type { Logins } from './logins'
import { createAuthProvider } from './oauth'

const HELPER_MS = 10_000

export interface ServerContext {
  root: string
  processes: Processes
  logins: Logins
  fetch: typeof fetch
  /** With the settings' `env`. */
  environment: () => Promise<Environment>
  shell: () => Promise<Shell>
}

interface Attempt extends ServerContext {
  signal: AbortSignal
  limitMs: number
  log: (text: string) => void
  onListChanged: () => void
}

export function wantsLogin(error: unknown): boolean {
  return (
    error instanceof UnauthorizedError || (error instanceof Error && 'code' in error && error.code === 401)
  )
}

/** Fills in `${VAR}` and `${VAR:-default}`. */
export function expandDefinition(
  definition: ServerDefinition,
  environment: Environment,
  root: string,
): ServerDefinition {
  const variables: Environment = { ...environment, CLAUDE_PROJECT_DIR: root, ...definition.variables }
  const fill = (text: string): string =>
    text.replace(/\$\{([\w.]+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
      const value = variables[name] || (fallback ?? variables[name])
      if (value === undefined)
        throw new Error(`The variable ${name} is not set. Set it, or write \${${name}:-default}.`)
      return value
    })
  const fillAll = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(value)]))
  return definition.type === 'stdio'
    ? {
        ...definition,
        command: fill(definition.command),
        args: definition.args.map(fill),
        env: fillAll(definition.env),
        cwd: definition.cwd && fill(definition.cwd),
      }
    : { ...definition, url: fill(definition.url), headers: fillAll(definition.headers) }
}

async function resolveHeaders(server: RemoteServer, attempt: Attempt): Promise<Record<string, string>> {
  const { headers, headersHelper } = server
  if (!headersHelper) return headers
  const { root, processes, signal } = attempt
  const { file, args, variables } = shellInvocation(await attempt.shell(), headersHelper)
  const launch = { file, args, cwd: root, environment: { ...(await attempt.environment()), ...variables } }
  const { output } = await runWithInput(processes, launch, '', { limitMs: HELPER_MS, signal })
  try {
    return { ...headers, ...z.record(z.string(), z.string()).parse(JSON.parse(output)) }
  } catch {
    throw new Error('Its headersHelper did not print a JSON object of texts.')
  }
}

async function createTransport(server: ServerDefinition, attempt: Attempt): Promise<Transport> {
  const { root, logins, fetch } = attempt
  if (server.type === 'stdio') {
    const environment = {
      ...(await attempt.environment()),
      CLAUDE_PROJECT_DIR: root,
      ...server.variables,
      ...server.env,
    }
    const cwd = path.resolve(root, server.cwd ?? '.')
    const file = await findProgram(server.command, environment, cwd)
    if (!file) throw new Error(`There is no program ${server.command}. Install it, or give its full path.`)
    const tree = await attempt.processes.start({ file, args: server.args, cwd, environment, pipes: 'all' })
    return new StdioTransport(tree, attempt.log)
  }
  if (!URL.canParse(server.url)) throw new Error('Its url is not an address.')
  const url = new URL(server.url)
  if (server.type === 'ws') return new WebSocketClientTransport(url)
  const login = logins.has(server.url) ? await logins.find(server.url) : null
  const options = {
    fetch,
    requestInit: { headers: await resolveHeaders(server, attempt) },
    authProvider: login ? createAuthProvider({ ...attempt, server }, login) : undefined,
  }
  return server.type === 'sse'
    ? new SSEClientTransport(url, options)
    : new StreamableHTTPClientTransport(url, options)
}

/** Takes a definition whose variables are filled in. */
export async function connect(server: ServerDefinition, attempt: Attempt): Promise<Client> {
  const changed = { autoRefresh: false, debounceMs: 0, onChanged: attempt.onListChanged }
  const client = new Client(
    { name: 'coppice', version },
    { capabilities: { roots: {} }, listChanged: { tools: changed, prompts: changed } },
  )
  client.setRequestHandler(ListRootsRequestSchema, () => ({
    roots: [{ uri: pathToFileURL(attempt.root).href }],
  }))
  client.setNotificationHandler(LoggingMessageNotificationSchema, ({ params }) =>
    attempt.log(`${params.level}: ${JSON.stringify(params.data)}\n`),
  )
  client.onerror = (error) => attempt.log(`${error.message}\n`)
  const transport = await createTransport(server, attempt)
  try {
    const connecting = client.connect(transport, { signal: attempt.signal, timeout: attempt.limitMs })
    if ((await waitFor(connecting, attempt.limitMs, attempt.signal)) !== 'done')
      throw new Error(
        `It did not answer in ${attempt.limitMs / 1000} s. MCP_TIMEOUT sets that, in milliseconds.`,
      )
    await connecting
    return client
  } catch (error) {
    await transport.close()
    // The keychain is asked only for a server that wants a login, since asking may bring up a prompt.
    const hasUnusedLogin =
      server.type !== 'stdio' &&
      wantsLogin(error) &&
      !attempt.logins.has(server.url) &&
      (await attempt.logins.find(server.url))?.tokens
    if (hasUnusedLogin) return connect(server, attempt)
    throw error
  }
}

/** How long a server has to exit after its input is closed. */
const GRACE_MS = 200

/** The SDK's transport starts the process itself, and would leave its children running, also when Coppice crashes. */
class StdioTransport implements Transport {
  onclose?: Transport['onclose']
  onerror?: Transport['onerror']
  onmessage?: Transport['onmessage']
  readonly #buffer = new ReadBuffer()

  constructor(
    private readonly tree: ProcessTree,
    log: (text: string) => void,
  ) {
    tree.outputs[1]?.setEncoding('utf8').on('data', log)
    void tree.exited.then(async ({ code, signal }) => {
      log(`It ended with ${signal ?? `exit code ${code}`}.\n`)
      await tree.end()
      this.onclose?.()
    })
  }

  async start(): Promise<void> {
    this.tree.outputs[0]?.on('data', (chunk: Buffer) => {
      try {
        this.#buffer.append(chunk)
      } catch (error) {
        this.onerror?.(error instanceof Error ? error : new Error('A message is too long.'))
      }
      while (this.#takeMessage());
    })
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.tree.input?.write(serializeMessage(message))
  }

  async close(): Promise<void> {
    this.tree.input?.end()
    await waitFor(this.tree.exited, GRACE_MS)
    await this.tree.end()
  }

  /** A line that is not a message, such as a banner, is skipped. */
  #takeMessage(): boolean {
    try {
      const message = this.#buffer.readMessage()
      if (message) this.onmessage?.(message)
      return message !== null
    } catch {
      this.onerror?.(new Error('It printed a line that is not an MCP message.'))
      return true
    }
  }
}
