import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { WebSocketClientTransport } from '@modelcontextprotocol/sdk/client/websocket.js'
import {
  InvalidClientError,
  InvalidGrantError,
  UnauthorizedClientError,
} from '@modelcontextprotocol/sdk/server/auth/errors.js'
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js'
import {
  ElicitationCompleteNotificationSchema,
  ErrorCode,
  ListRootsRequestSchema,
  LoggingMessageNotificationSchema,
  McpError,
} from '@modelcontextprotocol/sdk/types.js'
import { z } from 'zod'
import { errorMessage } from '#contract/errors'
import { describeServerFailure, type ServerFailure } from '#contract/mcp'
import { version } from '../../../../package.json'
import { logged } from '../../system/log'
import type { Processes } from '../../system/process/processes'
import { findProgram } from '../../system/process/programs'
import { runWithInput } from '../../system/process/run-program'
import type { Shell } from '../../system/shell/shell'
import { shellInvocation } from '../../system/shell/shell-invocation'
import type { Environment } from '../../system/shell/variables'
import { waitFor } from '../../system/waiting'
import type { RemoteServer, ServerDefinition } from './definition'
import type { Logins } from './logins'
import { type Challenge, createAuthProvider, watchChallenges } from './oauth'
import type { ElicitationResult } from './open-calls'
import { StdioTransport } from './stdio'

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
  onChallenge: (challenge: Challenge) => void
  /** Throws where the request cannot be shown. */
  onElicitation: (params: unknown, withdrawn: AbortSignal) => Promise<ElicitationResult>
  onCompleted: (elicitationId: string) => void
}

class ConnectError extends Error {
  constructor(readonly failure: ServerFailure) {
    super(describeServerFailure(failure))
  }
}

/** `printed` is what the server's program has said about it. */
export function explainFailure(error: unknown, { type }: ServerDefinition, printed: string): ServerFailure {
  if (error instanceof ConnectError) return { ...error.failure, detail: error.failure.detail || printed }
  const code: ErrorCode | null = error instanceof McpError ? error.code : null
  if (code === ErrorCode.RequestTimeout) return { kind: 'no-answer', detail: printed }
  if (code === ErrorCode.ConnectionClosed && type === 'stdio') return { kind: 'ended', detail: printed }
  return { kind: 'other', detail: `${errorMessage(error)} ${printed}`.trim() }
}

/** Also where the tokens of a sign-in can no longer be refreshed. */
export function wantsLogin(error: unknown): boolean {
  const kinds = [UnauthorizedError, InvalidGrantError, InvalidClientError, UnauthorizedClientError]
  return (
    kinds.some((kind) => error instanceof kind) ||
    (error instanceof Error && 'code' in error && error.code === 401)
  )
}

/** Fills in `${VAR}` and `${VAR:-default}`. A variable that is not set stays as written, as in Claude Code. */
export function expandDefinition(
  definition: ServerDefinition,
  environment: Environment,
  root: string,
): { server: ServerDefinition; unset: string[] } {
  const variables: Environment = { ...environment, CLAUDE_PROJECT_DIR: root, ...definition.variables }
  const unset = new Set<string>()
  const fill = (text: string): string =>
    text.replace(/\$\{([\w.]+)(?::-([^}]*))?\}/g, (whole, name: string, fallback?: string) => {
      const value = variables[name] || (fallback ?? variables[name])
      if (value === undefined) unset.add(name)
      return value ?? whole
    })
  const fillAll = <Values extends object>(values: Values): Values => ({
    ...values,
    ...Object.fromEntries(
      Object.entries(values).flatMap(([name, value]) =>
        typeof value === 'string' ? [[name, fill(value)]] : [],
      ),
    ),
  })
  const server =
    definition.type === 'stdio'
      ? {
          ...definition,
          command: fill(definition.command),
          args: definition.args.map(fill),
          env: fillAll(definition.env),
          cwd: definition.cwd && fill(definition.cwd),
        }
      : {
          ...definition,
          url: fill(definition.url),
          headers: fillAll(definition.headers),
          oauth: fillAll(definition.oauth),
        }
  return { server, unset: [...unset] }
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
    throw new ConnectError({ kind: 'helper', detail: '' })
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
    if (!file) throw new ConnectError({ kind: 'no-program', detail: server.command })
    const tree = await attempt.processes.start({ file, args: server.args, cwd, environment, pipes: 'all' })
    return new StdioTransport(tree, attempt.log)
  }
  if (!URL.canParse(server.url)) throw new ConnectError({ kind: 'address', detail: '' })
  const url = new URL(server.url)
  if (server.type === 'ws') return new WebSocketClientTransport(url)
  const login = logins.has(server.url) ? await logins.find(server.url) : null
  const options = {
    fetch: watchChallenges(fetch, attempt.onChallenge),
    requestInit: { headers: await resolveHeaders(server, attempt) },
    authProvider: login ? createAuthProvider({ ...attempt, server }, login) : undefined,
  }
  return server.type === 'sse'
    ? new SSEClientTransport(url, options)
    : new StreamableHTTPClientTransport(url, options)
}

/** Any answer, even an error, shows that the server is there. */
async function closeIfGone(client: Client): Promise<void> {
  await client
    .ping()
    .catch((error: unknown) => (error instanceof McpError || wantsLogin(error) ? undefined : client.close()))
}

/** Takes a definition whose variables are filled in. */
export async function connect(server: ServerDefinition, attempt: Attempt): Promise<Client> {
  const changed = { autoRefresh: false, debounceMs: 0, onChanged: attempt.onListChanged }
  const client = new Client(
    { name: 'coppice', version },
    {
      capabilities: { roots: {}, elicitation: { form: {}, url: {} } },
      listChanged: { tools: changed, prompts: changed },
    },
  )
  client.setRequestHandler(ListRootsRequestSchema, () => ({
    roots: [{ uri: pathToFileURL(attempt.root).href }],
  }))
  client.setNotificationHandler(LoggingMessageNotificationSchema, ({ params }) =>
    attempt.log(`${params.level}: ${JSON.stringify(params.data)}\n`),
  )
  // The SDK's own handler refuses forms that common servers send, and drops their patterns.
  client.fallbackRequestHandler = async ({ method, params }, { signal }) => {
    if (method !== 'elicitation/create') throw new McpError(ErrorCode.MethodNotFound, 'Method not found')
    return attempt.onElicitation(params, signal).catch((error: unknown) => {
      attempt.log(`Its question could not be shown. ${errorMessage(error)}\n`)
      throw new McpError(ErrorCode.InvalidParams, errorMessage(error))
    })
  }
  client.setNotificationHandler(ElicitationCompleteNotificationSchema, ({ params }) =>
    attempt.onCompleted(params.elicitationId),
  )
  client.onerror = ({ message }) => {
    attempt.log(`${message}\n`)
    // The SDK lets a call wait on, although the server that was to answer it may be gone.
    if (message.startsWith('SSE stream disconnected'))
      closeIfGone(client).catch(logged('check an MCP server'))
  }
  const transport = await createTransport(server, attempt)
  try {
    const connecting = client.connect(transport, { signal: attempt.signal, timeout: attempt.limitMs })
    if ((await waitFor(connecting, attempt.limitMs, attempt.signal)) !== 'done')
      throw new ConnectError({ kind: 'no-answer', detail: '' })
    await connecting
    return client
  } catch (error) {
    await transport.close()
    throw error
  }
}
