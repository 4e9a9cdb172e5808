import { spawn } from 'node:child_process'
import { once } from 'node:events'

export const lacksDisplay =
  process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY

/** A virtual display on a free number. */
export async function startDisplay() {
  const server = spawn(
    'Xvfb',
    ['-displayfd', '1', '-screen', '0', '1600x1000x24', '-nolisten', 'tcp', '-noreset'],
    {
      stdio: ['ignore', 'pipe', 'ignore'],
    },
  )
  const exited = once(server, 'exit')
  const [number] = await Promise.race([
    once(server.stdout, 'data'),
    exited.then(() => Promise.reject(new Error('Xvfb did not start.'))),
  ])
  return {
    name: `:${String(number).trim()}`,
    async close() {
      server.kill()
      await exited
    },
  }
}
