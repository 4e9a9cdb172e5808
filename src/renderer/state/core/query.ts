import { useEffect, useEffectEvent, useState } from 'react'
import type { CommandInput, PageCommandName } from '#contract/commands'
import { type Reply, request, type Refused } from './bridge'

/**
 * The reply to a command that only reads, or `null` until it arrives or while `input` is `null`.
 * A new `version` asks again and keeps the old reply on screen meanwhile.
 */
export function useQuery<Name extends PageCommandName>(
  name: Name,
  input: CommandInput<Name> | null,
  version: string | number = 0,
): Reply<Name> | null {
  const key = input && `${name} ${JSON.stringify(input)}`
  const [answered, setAnswered] = useState<{ key: string; reply: Reply<Name> } | null>(null)
  const ask = useEffectEvent(() => input && request(name, input))

  useEffect(() => {
    if (key === null) return undefined
    let current = true
    void ask()?.then((reply) => current && setAnswered({ key, reply }))
    return () => {
      current = false
    }
  }, [key, version])

  return answered && answered.key === key ? answered.reply : null
}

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
