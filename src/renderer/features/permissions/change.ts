import { useState } from 'react'
import type { CommandInput, CommandName } from '#contract/commands'
import { type Refused, request } from '../../state/bridge'

interface Change {
  /** Resolves with whether it was carried out. */
  run: <Name extends CommandName>(name: Name, input: CommandInput<Name>) => Promise<boolean>
  refusal: Refused | undefined
}

/** Runs a section's commands, and keeps the last refusal to show beside its controls. */
export function useChange(): Change {
  const [refusal, setRefusal] = useState<Refused>()
  return {
    refusal,
    async run(name, input) {
      const reply = await request(name, input)
      setRefusal(reply.ok ? undefined : reply)
      return reply.ok
    },
  }
}
