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
   * field. `untrusted` with no detail is about the whole file. `ignored` is a field that does nothing, in an extension
   * that otherwise works. For `overridden` it is the file that has the same name and comes first.
   */
  kind:
    | 'unreadable'
    | 'syntax'
    | 'missing'
    | 'value'
    | 'unsupported'
    | 'ignored'
    | 'overridden'
    | 'not-installed'
    | 'no-option'
    | 'untrusted'
    | 'forbidden'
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
  /** Its fields that do nothing. */
  ignored: string[]
  /** Newest first. */
  runs: HookRun[]
}

/** A language that the project has files in, or a server that is configured. */
export interface LanguageView {
  language: string
  files: number
  /** `null` where no server is installed. */
  server: string | null
  /** The program that would serve the language. */
  wanted: string
  /** Coppice would not find that program without an entry in `.lsp.json` or a plugin. */
  needsEntry: boolean
}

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
  /** Starts no server. */
  'languageServers.list': command(project).returns<Listing<LanguageView>>(),
  /** For each settings file, the keys that nothing acts on. */
  'doctor.ignoredKeys': command(project).returns<{ file: string; keys: string[] }[]>(),
  'doctor.run': command(session).returns<Finding[]>(),
}
