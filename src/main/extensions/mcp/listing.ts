// A server's lists, read entry by entry. The SDK refuses a whole list for one odd entry.
import type { Client } from '@modelcontextprotocol/sdk/client/index.js'
import type { RequestOptions } from '@modelcontextprotocol/sdk/shared/protocol.js'
import { z } from 'zod'
import { safeName } from './definition'

const MAX_PAGES = 50

const entrySchema = z.object({ name: z.string().min(1), description: z.string().catch('') })
const toolSchema = entrySchema.extend({
  inputSchema: z.looseObject({}).catch({ type: 'object' }),
  execution: z.object({ taskSupport: z.string() }).optional().catch(undefined),
})
const promptSchema = entrySchema.extend({
  arguments: z.array(z.object({ name: z.string(), required: z.boolean().catch(false) })).catch([]),
})
const resourceSchema = entrySchema.extend({ uri: z.string(), name: z.string().catch('') })
export type ServerTool = z.infer<typeof toolSchema>
export type ServerPrompt = z.infer<typeof promptSchema>

/** Follows the list's cursor to its end. */
async function readPages(
  client: Client,
  kind: 'tools' | 'prompts' | 'resources',
  options: RequestOptions,
): Promise<unknown[]> {
  if (!client.getServerCapabilities()?.[kind]) return []
  const pages: unknown[] = []
  let cursor: string | undefined
  do {
    const page = await client.request(
      { method: `${kind}/list`, params: { cursor } },
      z.looseObject({}),
      options,
    )
    pages.push(page[kind] ?? [])
    cursor = typeof page.nextCursor === 'string' ? page.nextCursor : undefined
  } while (cursor && pages.length < MAX_PAGES)
  return pages.flat()
}

/** `leftOut` names the tools that have no name, or the same name for the model as another. */
export async function listTools(
  client: Client,
  options: RequestOptions,
): Promise<{ tools: ServerTool[]; leftOut: string[] }> {
  const tools = new Map<string, ServerTool>()
  const leftOut: string[] = []
  for (const [index, entry] of (await readPages(client, 'tools', options)).entries()) {
    const tool = toolSchema.safeParse(entry).data
    if (tool && !tools.has(safeName(tool.name))) tools.set(safeName(tool.name), tool)
    else leftOut.push(tool?.name ?? `#${index + 1}`)
  }
  return { tools: [...tools.values()], leftOut }
}

export async function listPrompts(client: Client, options: RequestOptions): Promise<ServerPrompt[]> {
  return (await readPages(client, 'prompts', options)).flatMap(
    (one) => promptSchema.safeParse(one).data ?? [],
  )
}

export async function listResources(
  client: Client,
  options: RequestOptions,
): Promise<z.infer<typeof resourceSchema>[]> {
  return (await readPages(client, 'resources', options)).flatMap(
    (one) => resourceSchema.safeParse(one).data ?? [],
  )
}
