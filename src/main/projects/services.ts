import type { AppEvent } from '#contract/events'
import type { CompactionSettings } from '../agent/compaction/budget'
import type { Logins } from '../extensions/mcp/logins'
import type { AddedPlugins } from '../extensions/plugins/added'
import type { ModelProfiles } from '../models/profiles/profiles'
import type { WebSearch } from '../models/search/web-search'
import type { ProjectSettings } from '../settings/project-settings'
import type { BlobStore } from '../system/storage/blobs'
import type { Environment } from '../system/shell/environment'
import type { Locks } from '../system/fs/locks'
import type { GuardedFetch } from '../system/network/fetch'
import type { Processes } from '../system/process/processes'
import type { Secrets } from '../system/secrets/secrets'
import type { Shell } from '../system/shell/shell'
import type { StoragePaths } from '../system/storage/paths'
import type { UndoStore } from '../system/storage/undo-store'
import type { Browsers } from '../browser/page'
import type { GitCopies } from '../journal/git-copies/git-copies'
import type { Sandbox } from '../sandbox/sandbox'
import type { WorktreeRecords } from '../worktrees/records'
import type { Isolation } from './isolation'
import type { Project } from './project'

/** The parts that all sessions of one process share. */
export interface Services {
  /** Nobody can approve or answer, as under `coppice -p`. */
  unattended: boolean
  storage: StoragePaths
  store: UndoStore
  blobs: BlobStore
  secrets: Secrets
  processes: Processes
  sandbox: Sandbox
  gitCopies: GitCopies
  /** The settings files of a project. */
  settingsOf: (root: string, origin: string, onChange: () => void) => ProjectSettings
  worktreeRecords: WorktreeRecords
  fileLocks: Locks
  models: ModelProfiles
  fetch: GuardedFetch
  webSearch: WebSearch
  addedPlugins: AddedPlugins
  logins: Logins
  /** Makes a worktree for a subagent. */
  isolate: (source: Project, task: string) => Promise<Isolation>
  compaction: CompactionSettings
  /** Absent without a window. */
  browsers?: Browsers
  /** Whether the user has just been typing or clicking in another program. Absent without a window. */
  isUserActive?: () => boolean
  environment: () => Promise<Environment>
  shell: () => Promise<Shell>
  emit: (event: AppEvent) => void
}
