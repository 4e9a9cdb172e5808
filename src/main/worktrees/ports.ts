import { createServer } from 'node:net'
import { errorCode } from '../system/errors'
import { sha256 } from '../system/storage/blobs'

export type Ports = [number, number]

/** Below the ports that any system gives to outgoing connections, and away from the usual servers'. */
const FIRST_PORT = 21_000
const PAIRS = 2000

function canListen(port: number, host: string): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy())
    // Any other error says that the machine has no such address, as without IPv6.
    server.once('error', (error) => resolve(!['EADDRINUSE', 'EACCES'].includes(errorCode(error) ?? '')))
    server.listen({ port, host, exclusive: true }, () => server.close(() => resolve(true)))
  })
}

async function areFree(ports: Ports, taken: ReadonlySet<number>): Promise<boolean> {
  for (const port of ports) {
    if (taken.has(port) || !(await canListen(port, '127.0.0.1')) || !(await canListen(port, '::1')))
      return false
  }
  return true
}

/** The search starts at a place that the folder decides, so an archived worktree's ports tend to stay free. */
export async function freePorts(top: string, taken: ReadonlySet<number>, wanted?: Ports): Promise<Ports> {
  if (wanted && (await areFree(wanted, taken))) return wanted
  const start = Number.parseInt(sha256(top).slice(0, 8), 16)
  for (let step = 0; step < PAIRS; step++) {
    const port = FIRST_PORT + 2 * ((start + step) % PAIRS)
    if (await areFree([port, port + 1], taken)) return [port, port + 1]
  }
  throw new Error(`No ports are free from ${FIRST_PORT} on. Archive some worktrees.`)
}
