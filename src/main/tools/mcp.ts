import { z } from 'zod'
import { convertContent } from '../extensions/mcp/content'
import { safeName } from '../extensions/mcp/definition'
import { allPages, type McpServer } from '../extensions/mcp/server'
import type { Tool } from './pipeline/tool'

const MAX_DESCRIPTION_CHARACTERS = 2048
const CALL_MS = 10 * 60_000
const resultSchema = z.object({
  content: z.array(z.unknown()).default([]),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().optional(),
})

export function createServerTools(server: McpServer): Tool<Record<string, unknown>>[] {
  const { name: serverName, timeout = CALL_MS, alwaysLoad } = server.definition
  return server.tools.map(({ name, description = '', inputSchema }) => ({
    name: `mcp__${serverName}__${safeName(name)}`,
    description: description.slice(0, MAX_DESCRIPTION_CHARACTERS),
    guide: server.instructions.slice(0, MAX_DESCRIPTION_CHARACTERS),
    // The server checks its own input.
    input: z.looseObject({}),
    parameters: inputSchema,
    deferred: !alwaysLoad,
    hookResponse: ({ text }) => [{ type: 'text', text }],
    prepare: (input, { signal, workspace, showOutput }) => ({
      effects: [{ kind: 'opaque' }],
      async run() {
        const answer = await server.use(
          (client) =>
            client.callTool({ name, arguments: input }, undefined, {
              signal,
              timeout,
              onprogress: ({ progress, total, message }) =>
                showOutput(message ?? [progress, total].filter(Boolean).join(' / ')),
              resetTimeoutOnProgress: true,
            }),
          signal,
        )
        const { content, structuredContent, isError } = resultSchema.parse(answer)
        return {
          content:
            content.length === 0 && structuredContent
              ? JSON.stringify(structuredContent)
              : await convertContent(content, workspace.blobs),
          status: isError ? 'error' : undefined,
        }
      },
    }),
  }))
}

const listInput = z.object({ server: z.string().optional() })
const readInput = z.object({ server: z.string(), uri: z.string().min(1) })

function listResources(server: McpServer, signal: AbortSignal): Promise<string[]> {
  return server.use(async (client) => {
    if (!client.getServerCapabilities()?.resources) return []
    const found = await allPages((cursor) =>
      client.listResources({ cursor }, { signal }).then((page) => [page.resources, page.nextCursor]),
    )
    return found.map(({ uri, name, description = '' }) =>
      `${server.definition.name} ${uri} ${name} ${description}`.trim(),
    )
  }, signal)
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
        const lines = (await Promise.all(asked.map((server) => listResources(server, signal)))).flat()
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
    prepare: ({ server, uri }, { signal, workspace }) => ({
      effects: [],
      async run() {
        const { contents } = await named(server).use(
          (client) => client.readResource({ uri }, { signal }),
          signal,
        )
        return { content: await convertContent(contents, workspace.blobs) }
      },
    }),
  }
  return servers.length > 0 ? [list, read] : []
}
