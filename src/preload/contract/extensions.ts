import { z } from 'zod'
import { command, project, session } from './command'
import type { Finding } from './doctor'
import type { Scope } from './permissions'
import type { Transcript } from './transcript'

/** Where a skill, agent, hook or server is defined. */
export interface Origin {
  scope: Exclude<Scope, 'session'> | 'plugin' | 'built-in'
  /** Absolute. `null` for the flags and for what is built in. */
  file: string | null
  /** The name of the plugin that brings it. */
  plugin?: string
}

/** Why an extension, or a part of one, is not in use. */
export interface ExtensionProblem {
  file: string
  /**
   * `detail` is the system's or the parser's words for `unreadable` and `syntax`, and otherwise the name of a
   * field. `untrusted` with no detail is about the whole file.
   */
  kind: 'unreadable' | 'syntax' | 'missing' | 'value' | 'unsupported' | 'untrusted' | 'forbidden'
  detail: string
}

/** What a tab of the Extensions dialog lists. */
export interface Listing<Item> {
  items: Item[]
  problems: ExtensionProblem[]
}

/** A skill, a custom command or an MCP prompt. */
export interface SkillView {
  name: string
  description: string
  hint: string
  origin: Origin
  isForUser: boolean
  isForModel: boolean
  /** The built-in command whose name runs this skill. */
  replaces?: string
}

const agentFormSchema = z.object({
  name: z.string().regex(/^[a-z\d][a-z\d-]{0,63}$/),
  description: z.string().trim().min(1).max(5000),
  /** Names with commas between them. Empty for all. */
  tools: z.string().max(5000),
  model: z.string().max(200),
  prompt: z.string().trim().min(1).max(200_000),
})
export type AgentForm = z.infer<typeof agentFormSchema>

export interface AgentView extends AgentForm {
  origin: Origin
}

export interface HookRun {
  at: number
  durationMs: number
  outcome: 'passed' | 'blocked' | 'failed'
  /** `null` for a hook that is no command, or that did not exit. */
  exitCode: number | null
  output: string
}

export interface HookView {
  event: string
  matcher: string
  /** The command, address or prompt. */
  text: string
  origin: Origin
  /** Newest first. */
  runs: HookRun[]
}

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

export interface PluginView {
  id: string
  name: string
  description: string
  folder: string
  isOn: boolean
  /** The policy or a flag decides. */
  isFixed: boolean
  /** It was added in Coppice, and so can be removed there. */
  isAdded: boolean
  parts: ('skills' | 'commands' | 'agents' | 'hooks' | 'mcpServers' | 'languageServers')[]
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

export const extensionCommands = {
  'skills.list': command(project).returns<Listing<SkillView>>(),
  'agents.list': command(project).returns<Listing<AgentView>>(),
  /** With `file` it changes that agent, and keeps the fields that the form lacks. */
  'agents.save': command(
    project.extend({
      form: agentFormSchema,
      scope: z.enum(['project', 'user']),
      file: z.string().optional(),
    }),
  ).returns<void>(),
  'agents.delete': command(project.extend({ file: z.string() })).returns<void>(),
  /** What the subagent of this call has done so far. `null` where that is not on record. */
  'agents.steps': command(session.extend({ callId: z.string() })).returns<Transcript | null>(),
  'hooks.list': command(project).returns<Listing<HookView>>(),
  'mcp.list': command(project).returns<Listing<McpServerView>>(),
  'mcp.add': command(project.extend(newServerSchema.shape)).returns<void>(),
  'mcp.remove': command(named).returns<void>(),
  'mcp.reconnect': command(named).returns<void>(),
  /** Gives the address at which the user signs in. The server connects once they have. */
  'mcp.login': command(named).returns<string | null>(),
  'mcp.logout': command(named).returns<void>(),
  'plugins.list': command(project).returns<Listing<PluginView>>(),
  /** From a folder or a git address. It stays off until it is turned on. */
  'plugins.add': command(project.extend({ source: z.string().trim().min(1).max(2000) })).returns<void>(),
  'plugins.setOn': command(project.extend({ id: z.string(), isOn: z.boolean() })).returns<void>(),
  'plugins.remove': command(project.extend({ id: z.string() })).returns<void>(),
  'doctor.run': command(session).returns<Finding[]>(),
}
