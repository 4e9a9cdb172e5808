import type { EngineCommandName, Handlers } from '#contract/commands'
import type { Relay } from '../../models/relay/relay'
import type { Merging } from '../../projects/merging'
import type { Projects } from '../../projects/projects'
import type { Remotes } from '../../projects/remotes'
import type { Services } from '../../projects/services'
import type { Together } from '../../projects/together'
import type { UserSettingsOptions } from '../../settings/default-mode'
import type { Environment } from '../../system/shell/environment'
import type { SubscriptionCommandName } from '../subscriptions'

export interface EngineParts {
  projects: Projects
  services: Services
  merging: Merging
  together: Together
  remotes: Remotes
  /** Only on a host. */
  relay?: Relay
  settings: UserSettingsOptions
  /** The variables that the engine was started with. */
  launchEnvironment: NodeJS.ProcessEnv
  /** For terminals and editors: the user's own, without what keeps the agent's commands from asking questions. */
  usersEnvironment: () => Promise<Environment>
}

/** The handlers of the commands whose names start with `Domain`, except those that `Subscriptions` has. */
export type DomainHandlers<Domain extends string> = Handlers<
  Exclude<Extract<EngineCommandName, `${Domain}.${string}`>, SubscriptionCommandName>
>
