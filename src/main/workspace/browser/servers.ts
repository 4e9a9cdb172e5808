import { isIP } from 'node:net'
import { hostOf, reachOf } from '../../system/network/addresses'

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]']

/** The port, where the address is on this machine. */
export function localPortOf({ protocol, hostname, port }: URL): number | null {
  if (!/^(http|ws)s?:$/.test(protocol) || !LOOPBACK.includes(hostname)) return null
  return Number(port || (protocol.endsWith('s:') && protocol !== 'ws:' ? 443 : 80))
}

/** Whether it is a site on another machine, which the agent cannot have written. */
export function isElsewhere(url: URL): boolean {
  const host = hostOf(url)
  const isHere = isIP(host) ? reachOf(host) === 'this-machine' : /(^|\.)localhost$/.test(host)
  return /^(http|ws)s?:$/.test(url.protocol) && !isHere
}

/** The ports that one worktree's jobs and terminals listen on. Printed addresses are not believed. */
export class OwnServers {
  readonly #holders = new Set<{ ports(): Promise<number[]> }>()

  /** Gives the function that takes it off again. */
  add(holder: { ports(): Promise<number[]> }): () => void {
    this.#holders.add(holder)
    return () => void this.#holders.delete(holder)
  }

  async ports(): Promise<number[]> {
    const found = await Promise.all([...this.#holders].map((holder) => holder.ports()))
    return [...new Set(found.flat())].sort((one, other) => one - other)
  }
}
