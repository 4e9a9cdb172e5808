import { isIP } from 'node:net'
import { errorMessage } from '#contract/errors'
import { classifyAddress } from '../../system/network/addresses'
import type { HostFilter } from '../confinement'

/** Each host costs a question, so a command that tries more hosts is refused the rest. */
const MAX_HOSTS = 50
const OWN_NAMES = new Set(['localhost', '127.0.0.1', '::1'])
const LOCAL_PORT = /(?:localhost|127\.0\.0\.1|\[::1\]):(\d{2,5})\b/g

/** The name that a decision applies to: a host, or a single port of this machine. */
export function hostName(host: string, port: number): string {
  if (OWN_NAMES.has(host)) return `localhost:${port}`
  const isLocal = isIP(host) ? classifyAddress(host) === 'this-machine' : host.endsWith('.localhost')
  return isLocal ? `${host}:${port}` : host
}

export function parseLocalPorts(text: string): number[] {
  return [...text.matchAll(LOCAL_PORT)].map(([, port]) => Number(port))
}

/** Decides once for each host whether one command may connect to it. A connection waits for the decision. */
export class HostGate {
  readonly #decisions = new Map<string, Promise<boolean>>()
  readonly #refusals = new Map<string, string>()
  readonly #waiting = new Set<string>()
  readonly #closing = new AbortController()

  constructor(readonly filter: HostFilter) {}

  permits(host: string, port: number): Promise<boolean> {
    if (this.filter.allows(host)) return Promise.resolve(true)
    const name = hostName(host, port)
    if (!this.#decisions.has(name) && this.#decisions.size >= MAX_HOSTS) return Promise.resolve(false)
    const decision = this.#decisions.get(name) ?? this.#decide(name)
    this.#decisions.set(name, decision)
    return decision
  }

  refuse(name: string, reason: string): void {
    if (this.#refusals.size < MAX_HOSTS) this.#refusals.set(name, reason)
  }

  /** The hosts that were refused since the last call, and those still undecided, each with the reason. */
  takeRefusals(): [string, string][] {
    const waiting = [...this.#waiting].map((name): [string, string] => [name, 'it has not been approved yet'])
    const refusals = [...this.#refusals, ...waiting]
    this.#refusals.clear()
    return refusals
  }

  /** Withdraws the questions that are still open. */
  close(): void {
    for (const name of this.#waiting) this.refuse(name, 'the command ended before that was decided')
    this.#waiting.clear()
    this.#closing.abort()
  }

  async #decide(name: string): Promise<boolean> {
    const { signal } = this.#closing
    this.#waiting.add(name)
    const refusal = this.filter.decide
      ? await this.filter.decide(name, signal).catch(errorMessage)
      : 'it is not an allowed host'
    this.#waiting.delete(name)
    if (refusal !== null && !signal.aborted) this.refuse(name, refusal)
    return refusal === null
  }
}
