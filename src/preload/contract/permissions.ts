import { z } from 'zod'
import { command, session } from './command'

/** The modes that the user can pick in the window, in the order of Shift+Tab. */
export const chosenModeSchema = z.enum(['default', 'acceptEdits', 'plan', 'auto'])
export type ChosenMode = z.infer<typeof chosenModeSchema>

export const modeSchema = z.enum([...chosenModeSchema.options, 'dontAsk', 'bypassPermissions'])
export type Mode = z.infer<typeof modeSchema>

/** The mode that sessions start in, unless a project's settings or a flag say otherwise. */
export interface DefaultModeView {
  mode: Mode
  /** Those that the policy allows. */
  modes: ChosenMode[]
  /** The policy sets the mode. */
  isFixed: boolean
}

/** Highest precedence first. `session` is held in memory, and `flags` lasts for one run. */
export const scopeSchema = z.enum(['managed', 'flags', 'session', 'local', 'project', 'user'])
export type Scope = z.infer<typeof scopeSchema>

/** Where the window can save something: for this session, this project or everywhere. */
export const saveScopeSchema = z.enum(['session', 'local', 'user'])
export type SaveScope = z.infer<typeof saveScopeSchema>

/** `file` is `null` for the flags and the session. */
const sourceSchema = z.object({ scope: scopeSchema, file: z.string().nullable() })
export type Source = z.infer<typeof sourceSchema>

export const ruleListSchema = z.enum(['allow', 'ask', 'deny'])
export type RuleList = z.infer<typeof ruleListSchema>

export const ruleSchema = sourceSchema.extend({
  list: ruleListSchema,
  text: z.string(),
  /** Where its paths start, for a rule from elsewhere in the repository. Otherwise they start at the project. */
  anchors: z.array(z.string()).optional(),
})
export type Rule = z.infer<typeof ruleSchema>

/** A folder that counts as part of the workspace. `path` is real, and `text` is as it was written. */
export const addedFolderSchema = sourceSchema.extend({ path: z.string(), text: z.string() })
export type AddedFolder = z.infer<typeof addedFolderSchema>

/** A host that sandboxed commands may or may not reach. `text` may hold `*`, or a port of this machine. */
export const listedHostSchema = sourceSchema.extend({ list: z.enum(['allow', 'deny']), text: z.string() })
export type ListedHost = z.infer<typeof listedHostSchema>

/** What auto mode lets commands reach besides. */
export interface ProjectHosts {
  registries: string[]
  remotes: string[]
}

export type AskReason =
  | 'edit'
  | 'command'
  | 'undo'
  /** A web address, an MCP tool or a skill that no rule allows. */
  | 'tool'
  | 'redirect'
  | 'outside'
  | 'protected'
  /** From a worktree, a write to the project folder. */
  | 'main-checkout'
  | 'kill-by-name'
  /** Removes the root, a top-level folder, the home or the workspace itself. */
  | 'wide-removal'
  /** Deletes or overwrites what the journal cannot keep. */
  | 'cannot-undo'
  /** A substitution or variable hides what would run or be touched. */
  | 'expansion'
  | 'not-understood'
  /** It may read a path that a rule denies, and no sandbox would stop it. */
  | 'may-read-denied'
  /** It reads a `.env` file or a private key. */
  | 'secret-file'
  | 'ask-rule'
  | 'settings-broken'
  /** The model asks to run the command outside the sandbox. */
  | 'leaves-sandbox'
  /** A command that is known not to work in the sandbox. */
  | 'needs-outside'
  /** A running command connects to a host that no list names. */
  | 'host'
  /** Auto mode has blocked too much, and asks until the user approves something. */
  | 'auto-paused'
  | 'hook'
  /** Variables or functions that earlier commands left could change what the command runs. */
  | 'shell-state'
  /** The text is typed into a running job. */
  | 'job-input'

export type DenyReason = 'deny-rule' | 'plan-mode' | 'sandbox-required'

/** One cause of a question or a denial. */
export interface Concern<Reason = AskReason> {
  reason: Reason
  /** The part of a command line that it is about, in UTF-16 units. */
  span?: { start: number; end: number }
  /** The real path that it is about. */
  path?: string
  rule?: Rule
  /** Anything else that it is about, such as a variable with its value. */
  subject?: string
}

/** A settings file, or a part of one, that could not be used. */
export interface SettingsProblem {
  file: string
  /** From 1. `null` where the file could not be read at all. */
  line: number | null
  kind: 'unreadable' | 'syntax' | 'value' | 'rule' | 'tool' | 'commands' | 'unsupported'
  /** The system's words, the parser's code, the key that has a wrong value or cannot be obeyed, or the rule's text. */
  detail: string
  /** The problem may hide a restriction, so everything but reading asks until it is fixed. */
  isBlocking: boolean
}

/** Something in a project's own files that is ignored until the user trusts it. */
export interface TrustItem {
  /** A hash of the item's whole content. */
  id: string
  kind: 'allow' | 'folder' | 'mode' | 'sandbox' | 'env' | 'hook' | 'server' | 'check' | 'provider' | 'setting'
  /** Relative to the project. */
  file: string
  /** One line for the user. It never holds a secret. */
  text: string
  /** For an item that is a list: its members, to show in place of `text`. */
  lines?: string[]
}

export type SandboxSupport =
  | { kind: 'bubblewrap' | 'seatbelt' }
  /** `blocked`: it is installed but cannot start, and `detail` has its words. `container`: the container is the boundary. */
  | { kind: 'none'; why: 'not-installed' | 'blocked' | 'platform' | 'container'; detail: string }

export const CONTAINER_BOUNDARY =
  'The container is the boundary. Commands can reach all that it can, including its network and the folders mounted in it.'

/** `off` where the settings turn it off. */
export type SandboxStatus = SandboxSupport | { kind: 'off' }

export function isBoundedByContainer(status: SandboxStatus): boolean {
  return status.kind === 'none' && status.why === 'container'
}

/** What `/permissions` and the status bar show for a session. */
export interface PermissionsView {
  /** `ignored`: the project's file is not trusted with it, or the organisation allows only its own rules. */
  rules: (Rule & { ignored?: 'untrusted' | 'managed-only' })[]
  folders: AddedFolder[]
  hosts: ListedHost[]
  /** `null` where the organisation allows only its own hosts. */
  projectHosts: ProjectHosts | null
  problems: SettingsProblem[]
  /** What this checkout's own files hold that is not trusted yet. */
  untrusted: TrustItem[]
  sandbox: SandboxStatus
  /** `isFixed`: the organisation's policy sets it. */
  autoAllow: { isOn: boolean; isFixed: boolean }
  /** False where the organisation allows only its own rules. */
  canAddRules: boolean
}

/** Each change is announced by a `settings-changed` event, and open questions are decided again. */
export const permissionCommands = {
  'permissions.view': command(session).returns<PermissionsView>(),
  'permissions.setMode': command(session.extend({ mode: chosenModeSchema })).returns<void>(),
  'permissions.defaultMode': command(z.object({})).returns<DefaultModeView>(),
  /** Sets `permissions.defaultMode` in the user's settings. */
  'permissions.setDefaultMode': command(z.object({ mode: chosenModeSchema })).returns<DefaultModeView>(),
  'permissions.addRule': command(
    session.extend({ list: ruleListSchema, text: z.string(), scope: saveScopeSchema }),
  ).returns<void>(),
  'permissions.revoke': command(session.extend({ rule: ruleSchema })).returns<void>(),
  /** `path` may be relative to the project, or start with `~`. Gives the real path. */
  'permissions.addFolder': command(
    session.extend({ path: z.string().trim().min(1), scope: saveScopeSchema }),
  ).returns<string>(),
  'permissions.removeFolder': command(session.extend({ folder: addedFolderSchema })).returns<void>(),
  /** `text` is a host or a pattern. Of an address, the host is taken. */
  'permissions.addHost': command(
    session.extend({ list: listedHostSchema.shape.list, text: z.string(), scope: saveScopeSchema }),
  ).returns<void>(),
  'permissions.removeHost': command(session.extend({ entry: listedHostSchema })).returns<void>(),
  /** Sets `sandbox.autoAllowBashIfSandboxed` for this project. */
  'permissions.setAutoAllow': command(session.extend({ isOn: z.boolean() })).returns<void>(),
}
