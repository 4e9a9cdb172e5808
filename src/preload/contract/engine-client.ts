import type { CommandInput, CommandOutput, EngineCommandName } from './commands'
import type { AppEvent } from './events'

/** Raised by a change that an older client or engine would misread. */
export const PROTOCOL_VERSION = 1

/** One connection to an engine, in this process or another. A client sees nothing else of the engine. */
export interface EngineClient {
  /** Rejects with a `CommandError`. */
  invoke<Name extends EngineCommandName>(name: Name, input: CommandInput<Name>): Promise<CommandOutput<Name>>
  /** Returns a function that removes the listener. */
  onEvent(listener: (event: AppEvent) => void): () => void
  /** Ends this client's subscriptions, and closes the projects that no other client has open. */
  close(): Promise<void>
}
