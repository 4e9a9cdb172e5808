import type { Logins } from '../extensions/mcp/logins'
import type { AddedPlugins } from '../extensions/plugins/added'
import type { PluginInstaller } from '../extensions/plugins/installer'
import type { PluginSecrets } from '../extensions/plugins/options'
import type { SessionServices } from '../sessions/dependencies'
import type { ProjectSettings } from '../settings/project-settings'
import type { Locks } from '../system/fs/locks'
import type { KeyStore } from '../system/secrets/keychain'
import type { UndoStore } from '../system/storage/undo-store'
import type { WorktreeRecords } from '../worktrees/records'

/** The parts that all projects of one process share. */
export interface Services extends SessionServices {
  /** Nobody can approve or answer, as under `coppice -p`. */
  unattended: boolean
  store: UndoStore
  /** The settings files of a project. */
  openSettings: (root: string, origin: string, onChange: () => void) => ProjectSettings
  worktreeRecords: WorktreeRecords
  fileLocks: Locks
  addedPlugins: AddedPlugins
  pluginInstaller: PluginInstaller
  pluginSecrets: PluginSecrets
  logins: Logins
  keychain: KeyStore
}
