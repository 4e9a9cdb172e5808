import { useState } from 'react'
import type { CommandInput, PageCommandName } from '#contract/commands'
import { type Refused, type Reply, request } from './bridge'

export interface Changer {
  refusal: Refused | undefined
  isBusy: boolean
  change: <Name extends PageCommandName>(name: Name, input: CommandInput<Name>) => Promise<Reply<Name>>
}

/** Runs a form's commands, and keeps the last refusal to show in place. */
export function useChanger(onReply?: () => void): Changer {
  const [refusal, setRefusal] = useState<Refused>()
  const [isBusy, setBusy] = useState(false)
  return {
    refusal,
    isBusy,
    async change(name, input) {
      setBusy(true)
      const reply = await request(name, input)
      setBusy(false)
      setRefusal(reply.ok ? undefined : reply)
      onReply?.()
      return reply
    },
  }
}
