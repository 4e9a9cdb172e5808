import { useEffect, useRef, useState } from 'react'
import type { CommandInput } from '#contract/commands'
import { type Check, CHECKS } from '#contract/model-commands'
import type { Reply } from '../../state/core/bridge'
import { checkModel, stopCheck } from '../../state/core/models'

export interface CheckLine {
  check: Check
  /** `null` while it runs. */
  reply: Reply<'model.check'> | null
}

interface ConnectionTest {
  lines: CheckLine[]
  isRunning: boolean
  start: () => Promise<void>
}

/** Runs the checks in turn. A change to the profile stops them and hides what no longer holds. */
export function useConnectionTest(profile: CommandInput<'model.save'>): ConnectionTest {
  const identity = JSON.stringify(profile)
  const [test, setTest] = useState<{ identity: string; lines: CheckLine[] } | null>(null)
  const running = useRef<symbol | null>(null)

  useEffect(
    () => () => {
      if (!running.current) return
      running.current = null
      stopCheck()
      setTest(null)
    },
    // oxlint-disable-next-line react/exhaustive-deps -- The clean-up has to run whenever the profile changes.
    [identity],
  )

  async function start(): Promise<void> {
    const run = (running.current = Symbol())
    let done: CheckLine[] = []
    for (const check of CHECKS) {
      setTest({ identity, lines: [...done, { check, reply: null }] })
      const reply = await checkModel({ ...profile, check })
      if (running.current !== run) return
      done = [...done, { check, reply }]
      setTest({ identity, lines: done })
      const outcome = reply.ok ? reply.value.outcome : 'stopped'
      if (outcome === 'stopped' || (check === 'stream' && outcome !== 'passed')) break
    }
    running.current = null
  }

  const lines = test?.identity === identity ? test.lines : []
  return { lines, isRunning: lines.at(-1)?.reply === null, start }
}
