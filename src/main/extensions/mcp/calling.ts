// A session's request to a server, with the visits to a browser that the server may want first.
import type { Client } from '@modelcontextprotocol/sdk/client/index.js'
import type { RequestOptions } from '@modelcontextprotocol/sdk/shared/protocol.js'
import { z } from 'zod'
import { errorMessage } from '#contract/errors'
import type { Elicitation } from '#contract/mcp-elicitation'
import { logged } from '../../system/log'
import { pageRequestSchema } from './elicitation'
import type { ServerTool } from './listing'
import { LoginNeeded } from './logins'
import type { Caller } from './open-calls'
import type { McpServer } from './server'

/** The error by which a server asks for pages to be visited before the request is sent again. */
const pagesRequiredSchema = z.object({
  code: z.literal(-32042),
  data: z.object({ elicitations: z.array(pageRequestSchema).min(1) }),
})
const taskSchema = z.looseObject({ task: z.object({ taskId: z.string() }).optional() })

/** Whether the user opened the page and finished there. `finished` resolves if the server notices that first. */
async function visitPage(
  request: Extract<Elicitation, { url: string }>,
  finished: Promise<unknown>,
  { elicit, signal }: Caller,
): Promise<boolean> {
  const visiting = new AbortController()
  const asking = AbortSignal.any([signal, visiting.signal])
  async function ask(): Promise<boolean> {
    if ((await elicit(request, asking))?.action !== 'accept') return false
    return (await elicit({ ...request, mode: 'waiting' }, asking))?.action === 'accept'
  }
  return Promise.race([ask(), finished.then(() => true)]).finally(() => visiting.abort())
}

/** Whether the user has done what the server asked for with this error. */
async function resolveWithUser(server: McpServer, error: Error, caller: Caller): Promise<boolean> {
  const { name } = server.definition
  const done = new AbortController()
  const signal = AbortSignal.any([caller.signal, done.signal])
  try {
    if (error instanceof LoginNeeded) {
      const { address, scope, finished } = await server.signIn(signal).catch((cause: unknown) => {
        throw new Error(`${error.message} The sign-in could not start: ${errorMessage(cause)}`)
      })
      return await visitPage(
        { server: name, mode: 'sign-in', message: scope, url: address },
        finished,
        caller,
      )
    }
    const pages = pagesRequiredSchema.safeParse(error.cause).data?.data.elicitations ?? []
    const visits = pages.map((page) => ({
      ...page,
      finished: server.whenCompleted(page.elicitationId, signal),
    }))
    for (const { finished, ...page } of visits)
      if (!(await visitPage({ server: name, mode: 'url', ...page }, finished, caller)))
        throw new Error(
          `${error.message}\nThe server wants the user to open a page first, which was declined: ${page.message}`,
        )
    return pages.length > 0
  } finally {
    done.abort()
  }
}

/** Sends the request once more after the user has signed in or visited a page. */
export async function callServer<Value>(
  server: McpServer,
  caller: Caller & { isAttended: boolean },
  work: (client: Client, options: RequestOptions) => Promise<Value>,
): Promise<Value> {
  const send = (): Promise<Value> =>
    server.use((client) => server.calls.run(caller, (options) => work(client, options)), caller.signal)
  try {
    return await send()
  } catch (error) {
    // A sign-in registers a client with the server, which is of no use without a user.
    if (!(error instanceof Error) || (error instanceof LoginNeeded && !caller.isAttended)) throw error
    if (await resolveWithUser(server, error, caller)) return send()
    throw error
  }
}

/** The SDK's `callTool` throws a result away when it differs from the tool's output schema. */
export async function runTool(
  client: Client,
  { name, execution }: ServerTool,
  input: Record<string, unknown>,
  options: RequestOptions,
): Promise<Record<string, unknown>> {
  const request = { method: 'tools/call', params: { name, arguments: input } } as const
  if (execution?.taskSupport !== 'required') return client.request(request, z.looseObject({}), options)
  const started = await client.request(request, taskSchema, { ...options, task: {} })
  if (!started.task) return started
  const params = started.task
  options.signal?.addEventListener('abort', () => {
    client
      .request({ method: 'tasks/cancel', params }, z.unknown())
      .catch(logged('cancel a task of an MCP server'))
  })
  // The server answers when the task has ended.
  return client.request({ method: 'tasks/result', params }, z.looseObject({}), options)
}
