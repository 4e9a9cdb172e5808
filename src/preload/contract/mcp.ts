import { z } from 'zod'
import { command, project } from './command'
import type { Listing, Origin } from './extensions'

/** What the user should know about a server, although it may work. `detail` names what the warning is about. */
export interface ServerWarning {
  kind: keyof typeof SERVER_WARNINGS
  detail: string
}

export const SERVER_WARNINGS = {
  variable:
    'The variable {{detail}} is not set, so its name is passed as written. Set it and start Coppice again.',
  unsupported: 'Not supported, and so ignored: {{detail}}',
  timeout: 'Its timeout of {{detail}} is ignored. Give it in milliseconds, from 1000.',
  tools: 'These tools are left out, since their names are missing or repeated: {{detail}}',
  scope: 'A call needs more access. Sign in again to grant it: {{detail}}',
  pinned: 'A call needs a scope that oauth.scopes leaves out. Add it there, and sign in again: {{detail}}',
}

export function describeServerWarning({ kind, detail }: ServerWarning): string {
  return SERVER_WARNINGS[kind].replace('{{detail}}', () => detail)
}

/** Why a server is not connected. `detail` is a name, or the words of the server or the system. */
export interface ServerFailure {
  kind: keyof typeof SERVER_FAILURES
  detail: string
}

export const SERVER_FAILURES = {
  'no-program': 'There is no program {{detail}}. Install it, or give its full path.',
  ended: 'It ended while starting. Check its command and its log. {{detail}}',
  'no-answer': 'It did not answer in time. MCP_TIMEOUT sets the limit, in milliseconds. {{detail}}',
  address: 'Its url is not an address. Correct it.',
  helper: 'Its headersHelper did not print a JSON object of texts.',
  token: 'It refused the Authorization header. Correct the token.',
  'login-wanted': 'It wants you to sign in.',
  'login-failed': 'The sign-in failed. {{detail}}',
  lost: 'The connection was lost.',
  other: 'Connecting failed. Check its command or address. {{detail}}',
}

export function describeServerFailure({ kind, detail }: ServerFailure): string {
  return SERVER_FAILURES[kind].replace('{{detail}}', () => detail).trim()
}

export interface McpServerView {
  name: string
  /** The command line or the address. */
  target: string
  origin: Origin
  state: 'connecting' | 'connected' | 'needs-login' | 'failed'
  /** `cause` in English. */
  failure: string | null
  cause: ServerFailure | null
  warnings: ServerWarning[]
  isLoggedIn: boolean
  /** It has refused a request for want of a sign-in, or of a scope. It may be connected all the same. */
  needsLogin: boolean
  /** `copy`: Coppice does not write the file that defines it, so an edit is saved as a copy that takes its place. */
  editing: 'in-place' | 'copy' | null
  tools: string[]
  /** Of its tools' names, which every request holds, and of their definitions, which load on demand. */
  tokens: { names: number; definitions: number }
  log: string
}

export const serverScopeSchema = z.enum(['local', 'project', 'user'])
export const serverTypeSchema = z.enum(['stdio', 'http', 'sse'])
const serverFormSchema = z.object({
  /** A new name has letters, digits, dashes and underscores. */
  name: z.string().min(1).max(200),
  scope: serverScopeSchema,
  type: serverTypeSchema,
  /** A command line as it is typed in a shell, or an address. */
  target: z.string().trim().min(1).max(10_000),
  /** `NAME=value` lines: variables for a command, and headers for an address. */
  values: z.string().max(10_000),
  /** For an OAuth client that was registered beforehand. */
  clientId: z.string().trim().max(2000).optional(),
  /** Goes to the keychain. Left empty, the saved one stays. */
  clientSecret: z.string().trim().max(2000).optional(),
  callbackPort: z
    .string()
    .refine((port) => /^\d*$/.test(port) && Number(port) <= 65_535)
    .optional(),
  scopes: z.string().trim().max(2000).optional(),
})
export type ServerForm = z.infer<typeof serverFormSchema>

/** Stands in a form for a secret that is not shown. */
export const HIDDEN_VALUE = '••••••••'

/** Chrome's own MCP server, attached to the Chrome that the user has open. */
export const CHROME_SERVER: ServerForm = {
  name: 'chrome',
  scope: 'user',
  type: 'stdio',
  target: 'npx -y chrome-devtools-mcp@1 --autoConnect --no-usage-statistics --no-performance-crux',
  values: '',
}

const named = project.extend({ name: z.string() })

export const mcpCommands = {
  'mcp.list': command(project).returns<Listing<McpServerView>>(),
  'mcp.add': command(project.extend(serverFormSchema.shape)).returns<void>(),
  'mcp.read': command(named).returns<ServerForm>(),
  /** Keeps the fields that the form lacks. */
  'mcp.edit': command(named.extend({ form: serverFormSchema })).returns<void>(),
  'mcp.remove': command(named).returns<void>(),
  'mcp.reconnect': command(named).returns<void>(),
  /** Gives the address at which the user signs in. The server connects once they have. */
  'mcp.login': command(named).returns<string | null>(),
  'mcp.logout': command(named).returns<void>(),
}
