import { z } from 'zod'
import { command, project } from './command'
import type { Listing, Origin } from './extensions'

export interface McpServerView {
  name: string
  /** The command line or the address. */
  target: string
  origin: Origin
  state: 'connecting' | 'connected' | 'needs-login' | 'failed'
  failure: string | null
  isLoggedIn: boolean
  tools: string[]
  /** Of its tools' names, which every request holds, and of their definitions, which load on demand. */
  tokens: { names: number; definitions: number }
  log: string
}

export const serverScopeSchema = z.enum(['local', 'project', 'user'])
const newServerSchema = z.object({
  name: z.string().regex(/^[\w-]{1,64}$/),
  scope: serverScopeSchema,
  type: z.enum(['stdio', 'http', 'sse']),
  /** A command line, or an address. */
  target: z.string().trim().min(1).max(10_000),
  /** `NAME=value` lines: variables for a command, and headers for an address. */
  values: z.string().max(10_000),
})
export type NewServer = z.infer<typeof newServerSchema>

/** Chrome's own MCP server, attached to the Chrome that the user has open. */
export const CHROME_SERVER: NewServer = {
  name: 'chrome',
  scope: 'user',
  type: 'stdio',
  target: 'npx -y chrome-devtools-mcp@1 --autoConnect --no-usage-statistics --no-performance-crux',
  values: '',
}

const named = project.extend({ name: z.string() })

export const mcpCommands = {
  'mcp.list': command(project).returns<Listing<McpServerView>>(),
  'mcp.add': command(project.extend(newServerSchema.shape)).returns<void>(),
  'mcp.remove': command(named).returns<void>(),
  'mcp.reconnect': command(named).returns<void>(),
  /** Gives the address at which the user signs in. The server connects once they have. */
  'mcp.login': command(named).returns<string | null>(),
  'mcp.logout': command(named).returns<void>(),
}
