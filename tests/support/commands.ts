import type { CommandInput, CommandOutput, EngineCommandName } from '#contract/commands'
import type { EngineClient } from '#contract/engine-client'

type Commands = { [Name in EngineCommandName]: (input: CommandInput<Name>) => Promise<CommandOutput<Name>> }

/** `commands[name](input)` is `client.invoke(name, input)`. */
export function commandsFor(client: EngineClient): Commands {
  return new Proxy({} as Commands, {
    // With a `then`, `await` would take the object for a promise.
    get: (_, name: EngineCommandName | 'then') =>
      name === 'then' ? undefined : (input: never) => client.invoke(name, input ?? {}),
  })
}
