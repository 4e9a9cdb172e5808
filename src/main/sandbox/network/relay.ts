import { once } from 'node:events'
import type { ListenOptions, Server } from 'node:net'
import type { Duplex } from 'node:stream'
import { logged } from '../../system/log'

/** Joins two connections. Each side may finish sending while still receiving. */
export function join(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.pipe(to)
    from.on('error', () => to.destroy())
    from.once('close', () => (from.readableEnded ? to.end(() => to.destroy()) : to.destroy()))
  }
}

/** Starts a server, and gives a function that closes the server and its connections. */
export async function serve(server: Server, address: ListenOptions): Promise<() => void> {
  const connections = new Set<Duplex>()
  server.on('connection', (socket) => {
    connections.add(socket)
    // Either side may reset a connection at any time.
    socket.on('error', () => {}).once('close', () => connections.delete(socket))
  })
  await once(server.listen(address), 'listening')
  server.on('error', logged('accept a connection from the sandbox'))
  return () => {
    server.close()
    for (const socket of connections) socket.destroy()
  }
}
