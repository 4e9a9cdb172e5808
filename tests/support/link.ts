import { Duplex } from 'node:stream'
import { onTestFinished, vi } from 'vitest'
import type { ClientServices } from '#contract/client-services'
import type { EngineClient } from '#contract/engine-client'
import type { AppEvent } from '#contract/events'
import type { LinkState } from '#contract/hosts'
import type { RunOptions } from '#contract/launch'
import { createHostServices } from '../../src/main/remote/host-services'
import { connectLink, type LinkOptions } from '../../src/main/remote/link'

export interface Cable {
  near: Duplex
  far: Duplex
  cut(): void
}

/** Two joined streams. Each direction is cut after its limit of bytes, and the other end may learn of that late. */
export function makeCable(limits = [Infinity, Infinity], isNoticed = true): Cable {
  const left = [...limits]
  const ends: Duplex[] = [0, 1].map(
    (side) =>
      new Duplex({
        read() {},
        write(chunk: Buffer, _encoding, done) {
          const passed = chunk.subarray(0, Math.max(0, left[side]!))
          if (passed.length > 0) ends[1 - side]!.push(passed)
          left[side]! -= chunk.length
          if (left[side]! < 0) setImmediate(() => ends[0]!.destroy())
          done()
        },
        destroy(error, done) {
          if (isNoticed) ends[1 - side]!.push(null)
          left[1 - side] = 0
          done(error)
        },
      }),
  )
  return { near: ends[0]!, far: ends[1]!, cut: () => ends.forEach((end) => end.destroy()) }
}

/** Time runs as usual, and a test can move it forward. Call this first, so that it is undone last. */
export function controlTime(): void {
  const toFake = ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date'] as const
  vi.useFakeTimers({ toFake: [...toFake], shouldAdvanceTime: true, advanceTimeDelta: 5 })
  onTestFinished(() => void vi.useRealTimers())
}

/** A link as the app makes it, with the relay to `local` if that is given. */
export async function openLink(options: LinkOptions & { local?: EngineClient }) {
  const offered = options.local && createHostServices(options.local)
  const services: ClientServices = { ...offered?.services, ...options.services }
  const link = await connectLink({ ...options, services })
  offered?.attach(link)
  onTestFinished(() => link.detach().then(() => offered?.close()))
  const events: AppEvent[] = []
  const states: LinkState[] = []
  link.onEvent((event) => events.push(event))
  link.onState((state) => states.push(state))
  const ofSession = () => events.flatMap((event) => (event.type === 'session' ? event : []))

  return {
    link,
    events,
    states,
    numbers: () => ofSession().map(({ seq }) => seq),
    entries: () => ofSession().flatMap(({ event }) => (event.type === 'entry' ? event.entry : [])),
    openSession: async (root: string, sessionId?: string, more: RunOptions = {}) => {
      const options = { trust: true, permissionMode: 'bypassPermissions', ...more } as const
      await link.invoke('project.open', { path: root, options })
      const at = { root, sessionId: sessionId ?? (await link.invoke('session.create', { root })).id }
      return { at, ...(await link.invoke('session.subscribe', at)) }
    },
  }
}
