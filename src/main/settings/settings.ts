import type {
  AddedFolder,
  ListedHost,
  Mode,
  Rule,
  Scope,
  SettingsProblem,
  TrustItem,
} from '#contract/permissions'
import type { PathPattern } from '../system/fs/path-patterns'
import type { ExtensionSettings } from './extension-settings'
import type { LanguageServerSettings } from './language-server'
import type { MemoryFolders } from './memory-folder'

/** What the command line adds to the files. Paths are absolute. */
export interface SettingsFlags {
  /** Trusts whatever the project's files hold, for this run. */
  trust?: boolean
  allowedTools?: string[]
  disallowedTools?: string[]
  addDirs?: string[]
  permissionMode?: Mode
  /** `--settings`: the path of a file, or JSON text. */
  settings?: string
}

export interface SandboxSettings {
  enabled: boolean
  failIfUnavailable: boolean
  autoAllow: { isOn: boolean; isFixed: boolean }
  /** Patterns as in `Bash(…)`. */
  excludedCommands: string[]
  allowUnsandboxedCommands: boolean
  allowWrite: PathPattern[]
  denyWrite: PathPattern[]
  allowRead: PathPattern[]
  denyRead: PathPattern[]
  /** `allowedDomains` and `deniedDomains`. */
  hosts: ListedHost[]
  /** Only `allowedDomains` and the organisation's `WebFetch` rules count. */
  managedDomainsOnly: boolean
  /** A host that no list allows is refused, for every command. */
  strictAllowlist: boolean
  /** The variables that commands do not get. */
  deniedVariables: string[]
  allowUnixSockets: string[] | 'all'
}

/** Prose for auto mode's judge. `null` keeps the built-in list, and a `$defaults` entry splices it in. */
export interface AutoModeSettings {
  environment: string[]
  allow: string[] | null
  softDeny: string[] | null
  hardDeny: string[]
  /** Allow rules for commands are set aside. */
  judgesAllCommands: boolean
}

export interface InstructionSettings {
  encoding?: string
  policyFolders: readonly string[]
  /** The user's own folders, CoStrict's first. */
  homes: readonly string[]
  /** Globs for absolute paths. */
  excludes: string[]
  readsAddedFolders: boolean
  /** The ids of the trusted items, among which are imports from outside the project. */
  approved: readonly string[] | 'all'
}

export interface MemorySettings extends MemoryFolders {
  isOn: boolean
  /** A policy, a flag or a variable decides. */
  isFixed: boolean
}

/** Every scope merged, with what may not count left out. A change makes a new object. */
export interface Settings {
  /** Whether the folder itself is trusted, so that git may run with its configuration. */
  isTrusted: boolean
  /** What the project's files hold that the user has not trusted yet. */
  untrusted: TrustItem[]
  problems: SettingsProblem[]
  rules: Rule[]
  ignoredRules: (Rule & { ignored: 'untrusted' | 'managed-only' })[]
  managedRulesOnly: boolean
  folders: AddedFolder[]
  /** The flag's, or else `permissions.defaultMode`. Never one of `disabledModes`. */
  defaultMode: Mode
  disabledModes: Mode[]
  autoMode: AutoModeSettings
  sandbox: SandboxSettings
  /** `files.encoding`: that of text which is not UTF-8 and has no byte order mark. */
  encoding?: string
  instructions: InstructionSettings
  memory: MemorySettings
  extensions: ExtensionSettings
  languageServers: LanguageServerSettings[]
  /** For commands. Providers' keys and addresses are left out. */
  env: Record<string, string>
  /** Every variable that the files set, to hide the secret ones. */
  writtenEnv: [name: string, value: string][]
  /** `null` where any model may be used. */
  availableModels: string[] | null
  /** A hash of what each settings file holds, to tell which one has changed. */
  files: { scope: Scope; file: string; hash: string }[]
}
