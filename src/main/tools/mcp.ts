import { z } from 'zod'
import { callServer, runTool } from '../extensions/mcp/calling'
import { convertContent, convertResult } from '../extensions/mcp/content'
import { safeName } from '../extensions/mcp/definition'
import { listResources } from '../extensions/mcp/listing'
import type { Elicit } from '../extensions/mcp/open-calls'
import type { McpServer } from '../extensions/mcp/server'
import { type Tool, withRemarks } from './pipeline/tool'

const MAX_DESCRIPTION_CHARACTERS = 2048

export function createServerTools(server: McpServer): Tool<Record<string, unknown>>[] {
  const { name: serverName, alwaysLoad } = server.definition
  return server.tools.map((tool) => ({
    name: `mcp__${serverName}__${safeName(tool.name)}`,
    description: tool.description.slice(0, MAX_DESCRIPTION_CHARACTERS),
    guide: server.instructions.slice(0, MAX_DESCRIPTION_CHARACTERS),
    // The server checks its own input.
    input: z.looseObject({}),
    parameters: tool.inputSchema,
    deferred: !alwaysLoad,
    hookResponse: ({ text }) => [{ type: 'text', text }],
    prepare: (input, context) => ({
      effects: [{ kind: 'opaque' }],
      async run() {
        const remarks = new Set<string>()
        const elicit: Elicit = async (request, ...rest) => {
          const answer = await context.elicit(request, ...rest)
          if (!answer && !request.isShared)
            remarks.add(
              `Nobody can answer in this run, so the server's question was declined: ${request.message}`,
            )
          return answer
        }
        const result = await callServer(server, { ...context, elicit }, (client, options) =>
          runTool(client, tool, input, options),
        )
        const content = await convertResult(result, context.workspace.blobs)
        return withRemarks({ content, status: result.isError === true ? 'error' : undefined }, [...remarks])
      },
    }),
  }))
}

const listInput = z.object({ server: z.string().optional() })
const readInput = z.object({ server: z.string(), uri: z.string().min(1) })

async function describeResources(server: McpServer, signal: AbortSignal): Promise<string[]> {
  const found = await server.use((client) => listResources(client, { signal }), signal)
  return found.map(({ uri, name, description }) =>
    `${server.definition.name} ${uri} ${name} ${description}`.trim(),
  )
}

export function resourceTools(servers: readonly McpServer[]): Tool[] {
  const named = (name: string): McpServer => {
    const found = servers.find(({ definition }) => definition.name === safeName(name))
    if (!found)
      throw new Error(
        `There is no such server. There are: ${servers.map(({ definition }) => definition.name).join(', ')}`,
      )
    return found
  }
  const list: Tool<z.infer<typeof listInput>> = {
    name: 'ListMcpResourcesTool',
    description: 'Lists the resources of one MCP server, or of all.',
    input: listInput,
    readOnly: true,
    deferred: true,
    prepare: ({ server: name }, { signal }) => ({
      effects: [],
      async run() {
        const asked = name ? [named(name)] : servers.filter(({ state }) => state === 'connected')
        const lines = (await Promise.all(asked.map((server) => describeResources(server, signal)))).flat()
        return {
          content: lines.join('\n') || 'There are none.',
          details: { kind: 'matches', count: lines.length },
        }
      },
    }),
  }
  const read: Tool<z.infer<typeof readInput>> = {
    name: 'ReadMcpResourceTool',
    description: 'Reads one resource of an MCP server.',
    input: readInput,
    readOnly: true,
    deferred: true,
    prepare: ({ server, uri }, context) => ({
      effects: [],
      async run() {
        const { contents } = await callServer(named(server), context, (client, options) =>
          client.readResource({ uri }, options),
        )
        return { content: await convertContent(contents, context.workspace.blobs) }
      },
    }),
  }
  return servers.length > 0 ? [list, read] : []
}
