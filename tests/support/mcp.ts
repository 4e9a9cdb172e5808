import { vi } from 'vitest'
import type { startEngine } from './engine'

type Started = Pick<Awaited<ReturnType<typeof startEngine>>, 'commands'>

/** The project's servers, once all of them are in this state. */
export const settled = ({ commands }: Started, root: string, state = 'connected') =>
  vi.waitUntil(
    async () => {
      const { items } = await commands['mcp.list']({ root })
      return items.every((server) => server.state === state) && items
    },
    { timeout: 30_000 },
  )
