// What sessions need from the layers above. `Project` and the engine provide it, and each part names its share.
import type { AppEvent } from '#contract/events'
import type { RunOptions } from '#contract/launch'
import type { Setup, Worktree } from '#contract/worktrees'
import type { CompactionSettings } from '../agent/compaction/budget'
import type { Browsers } from '../browser/page'
import type { OwnServers } from '../browser/servers'
import type { ScratchRunner } from '../checks/scratch/scratch-runs'
import type { HookRunner } from '../extensions/hooks/runner'
import type { LanguageServers } from '../extensions/language-servers/language-servers'
import type { McpServers } from '../extensions/mcp/servers'
import type { ProjectExtensions } from '../extensions/project-extensions'
import type { Git } from '../git/git'
import type { GitCopies } from '../journal/git-copies/git-copies'
import type { ChangeTracker } from '../journal/tracker'
import type { ModelProfiles } from '../models/profiles/profiles'
import type { WebSearch } from '../models/search/web-search'
import type { Sandbox } from '../sandbox/sandbox'
import type { ProjectSettings } from '../settings/project-settings'
import type { Settings } from '../settings/settings'
import type { Listeners } from '../system/listeners'
import type { GuardedFetch } from '../system/network/fetch'
import type { Processes } from '../system/process/processes'
import type { Secrets } from '../system/secrets/secrets'
import type { Environment } from '../system/shell/environment'
import type { Shell } from '../system/shell/shell'
import type { BlobStore } from '../system/storage/blobs'
import type { StoragePaths } from '../system/storage/paths'
import type { WorkspaceSearch } from '../workspace/search/search'
import type { Recorder } from './recorder'
import type { Role } from './role'

/** What nearly every part of a session is built from. */
export interface SessionBase {
  role: Role
  recorder: Recorder
}

/** The folder that a session works in, which may be a worktree. */
export interface WorkFolder {
  readonly root: string
  readonly git: Git | null
  readonly isWorktree: boolean
  /** The project folder, and the top of its checkout. */
  readonly family: { origin: string; checkout: string }
  branch(): Promise<string | null>
  recordedBase(): Promise<string | undefined>
  whenFree(signal: AbortSignal): Promise<Setup | null>
}

export interface SettingsSource {
  readonly settings: Settings
  /** The flags of the command line. */
  readonly options: RunOptions
  readonly trusted: boolean
  readonly changes: Listeners
  readSettings(): Promise<Settings>
  changeSettings<Value>(change: (files: ProjectSettings) => Promise<Value>): Promise<Value>
}

export interface ExtensionSource {
  readonly extensions: ProjectExtensions
  readonly mcp: McpServers
  readonly hooks: HookRunner
  connectServers(agent?: string): Promise<void>
}

export interface CommandEnvironment {
  environment(): Promise<Environment>
  portVariables(): Promise<Record<string, string>>
  commandVariables(file: string | undefined): Promise<Record<string, string>>
}

/** The indexes and processes that the sessions of one folder share. */
interface WorkspaceParts {
  readonly search: WorkspaceSearch
  readonly tracker: ChangeTracker
  readonly languageServers: LanguageServers
  readonly servers: OwnServers
  readonly scratchRuns: ScratchRunner
}

export type SessionProject = WorkFolder &
  SettingsSource &
  ExtensionSource &
  CommandEnvironment &
  WorkspaceParts

/** A worktree that a subagent has to itself. */
export interface Isolation {
  project: SessionProject
  /** Removes the worktree if it holds no work. Returns the worktree if it stays. Never rejects. */
  release(hasChanges: boolean): Promise<Worktree | null>
}

/** The services of the process. `Session` hands each of its parts the few that the part uses. */
export interface SessionServices {
  storage: StoragePaths
  blobs: BlobStore
  secrets: Secrets
  processes: Processes
  sandbox: Sandbox
  gitCopies: GitCopies
  models: ModelProfiles
  fetch: GuardedFetch
  webSearch: WebSearch
  compaction: CompactionSettings
  /** Makes a worktree of the folder `root` for a subagent. */
  isolate: (root: string, task: string) => Promise<Isolation>
  /** Absent while no client offers a browser. */
  browsers?: Browsers
  /** Whether the user has just been typing or clicking in another program. `undefined` where no client can tell. */
  isUserActive?: () => Promise<boolean | undefined>
  environment: () => Promise<Environment>
  shell: () => Promise<Shell>
  emit: (event: AppEvent) => void
}
