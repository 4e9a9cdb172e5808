import type { GuardedInit, NetworkOptions, Transport } from './transport'

export type GuardedFetch = (input: string | URL | Request, init?: GuardedInit) => Promise<Response>

/** A `fetch` for the user's network. Node's own ignores proxies and gives up after 300 seconds of silence. */
export function createFetch(options: NetworkOptions): GuardedFetch {
  let transport: Promise<Transport> | undefined
  return async (input, init) => {
    transport ??= import('./transport').then((loaded) => new loaded.Transport(options))
    return (await transport).fetch(input, init)
  }
}
