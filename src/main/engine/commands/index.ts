import type { EngineCommandName, Handlers } from '#contract/commands'
import type { Merging } from '../../projects/merging'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'
import type { UserSettingsOptions } from '../../settings/default-mode'
import { buildDiagnostics } from '../../system/diagnostics'
import type { Environment } from '../../system/shell/environment'
import type { Connection } from '../connection'
import { contextCommands } from './context'
import { extensionCommands } from './extensions'
import { historyCommands } from './history'
import { memoryCommands } from './memory'
import { mergeCommands } from './merging'
import { modelCommands } from './models'
import { panelCommands } from './panels'
import { permissionCommands } from './permissions'
import { previewCommands } from './preview'
import { printCommands } from './print'
import { projectCommands } from './projects'
import { sessionCommands } from './sessions'
import { storageCommands } from './storage'
import { terminalCommands } from './terminal'
import { worktreeCommands } from './worktrees'

export interface EngineParts {
  projects: Projects
  services: Services
  merging: Merging
  settings: UserSettingsOptions
  /** The variables that the engine was started with. */
  launchEnvironment: NodeJS.ProcessEnv
  /** For terminals and editors: the user's own, without what keeps the agent's commands from asking questions. */
  usersEnvironment: () => Promise<Environment>
}

/** A handler for every command of the contract. Each client has its own set. */
export function createHandlers(parts: EngineParts, client: Connection): Handlers<EngineCommandName> {
  const { projects, services, merging, settings, launchEnvironment, usersEnvironment } = parts
  return {
    ...client.subscriptions.commands,
    ...projectCommands(projects, client),
    ...previewCommands(projects, services, client.browser),
    ...sessionCommands(projects, services.blobs),
    ...modelCommands(services, launchEnvironment),
    ...contextCommands(projects),
    ...printCommands(projects, services),
    ...permissionCommands(projects, settings),
    ...extensionCommands(projects, services, client.services),
    ...historyCommands(projects, services, launchEnvironment),
    ...storageCommands(projects, services),
    ...memoryCommands(projects, services),
    ...mergeCommands(projects, merging),
    ...worktreeCommands(projects, services),
    ...panelCommands(projects, services, usersEnvironment, client.services),
    ...terminalCommands(projects, services.secrets, usersEnvironment),
    'engine.runningWork': () => projects.runningWork(),
    'secrets.conceal': ({ text }) => services.secrets.conceal(text),
    'diagnostics.read': async () =>
      buildDiagnostics(services.storage.userHome, {
        Sandbox: Object.values(await services.sandbox.support()).join(', '),
      }),
  }
}
