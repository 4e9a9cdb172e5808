import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { findLocalPort, isElsewhere, toSite } from '../browser/addresses'
import type { Gate } from '../browser/page'
import type { OwnServers } from '../browser/servers'
import type { Effect } from '../permissions/effects'
import { isInside } from '../system/fs/paths'
import { parseHost } from '../system/network/addresses'
import type { Clearance } from './pipeline/clearance'
import type { ToolContext } from './pipeline/tool'

/** A server that started this recently may not be listening yet, so navigation waits for it. */
const STARTING_JOB_MS = 20_000
const SERVER_POLL_MS = 150

/** The origins that one session's agent may visit. */
export class Origins {
  /** The origins that the agent was allowed to navigate to. */
  readonly #approved = new Set<string>()
  #ports: number[] = []

  constructor(private readonly servers: OwnServers) {}

  /** The effects of going to an address, or of working on the page that is there. */
  async listEffects(url: URL, isGoingThere: boolean, { workspace, signal }: ToolContext): Promise<Effect[]> {
    this.#ports = await this.servers.ports()
    if (url.protocol === 'file:') {
      const spelled = fileURLToPath(url)
      const path = await workspace.files.resolve(spelled)
      if (!isInside(workspace.root, path))
        throw new Error('The browser opens no files outside the workspace.')
      return [{ kind: 'read', path, link: spelled }]
    }
    if (!/^https?:$/.test(url.protocol) || (!isGoingThere && this.#approved.has(toSite(url)))) return []
    const isStarting = (): boolean =>
      workspace.jobs
        .list()
        .some(({ status, startedAt }) => status === 'running' && Date.now() - startedAt < STARTING_JOB_MS)
    while (isGoingThere && findLocalPort(url) !== null && this.#ports.length === 0 && isStarting()) {
      await sleep(SERVER_POLL_MS, undefined, { signal })
      this.#ports = await this.servers.ports()
    }
    return this.#isOwn(url) ? [] : [{ kind: 'domain', host: parseHost(url) }]
  }

  /** Decides on the page's requests, once a call at `url` has been approved. */
  gateAt(url: URL, clearance: Clearance): Gate {
    if (clearance.ruleOnHost?.(parseHost(url)) === 'deny' && !this.#isOwn(url) && url.protocol !== 'file:')
      throw new Error(`A permission rule denies ${url.host}.`)
    if (/^https?:$/.test(url.protocol) && !this.#isOwn(url)) this.#approved.add(toSite(url))
    return (wanted, isDocument, from) => {
      if (!/^(http|ws)s?:$/.test(wanted.protocol) || this.#isOwn(wanted)) return true
      const rule = clearance.ruleOnHost?.(parseHost(wanted))
      if (rule === 'deny') return false
      if (rule === 'allow' || this.#approved.has(toSite(wanted))) return true
      // An approved site may load its own resources. A page that the agent can write must not leak data that way.
      return !isDocument && rule !== 'ask' && isElsewhere(from) && isElsewhere(wanted)
    }
  }

  #isOwn(url: URL): boolean {
    return this.#ports.includes(findLocalPort(url) ?? 0)
  }
}
