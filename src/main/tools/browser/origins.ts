import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import type { Effect } from '../../permissions/effects'
import { hostOf } from '../../system/network/addresses'
import { isInside } from '../../system/fs/paths'
import { isElsewhere, localPortOf } from '../../browser/addresses'
import type { Gate } from '../../browser/page'
import type { OwnServers } from '../../browser/servers'
import type { Clearance } from '../pipeline/clearance'
import type { ToolContext } from '../pipeline/tool'

/** A server that was started this lately may not be listening yet, and is waited for. */
const YOUNG_JOB_MS = 20_000
const POLL_MS = 150

/** A page's socket belongs with its origin. */
function siteOf({ origin }: URL): string {
  return origin.replace(/^ws/, 'http')
}

/** Which origins one session's agent may be at. */
export class Origins {
  readonly #servers: OwnServers
  /** Those that a decision has let it navigate to. */
  readonly #approved = new Set<string>()
  #ports: number[] = []

  constructor(servers: OwnServers) {
    this.#servers = servers
  }

  /** What has to be decided before the agent goes to an address, or works on the page that is at it. */
  async effectsOf(url: URL, isGoingThere: boolean, { workspace, signal }: ToolContext): Promise<Effect[]> {
    this.#ports = await this.#servers.ports()
    if (url.protocol === 'file:') {
      const spelled = fileURLToPath(url)
      const path = await workspace.files.resolve(spelled)
      if (!isInside(workspace.root, path))
        throw new Error('The browser opens no files outside the workspace.')
      return [{ kind: 'read', path, link: spelled }]
    }
    if (!/^https?:$/.test(url.protocol) || (!isGoingThere && this.#approved.has(siteOf(url)))) return []
    const isStarting = (): boolean =>
      workspace.jobs
        .list()
        .some(({ status, startedAt }) => status === 'running' && Date.now() - startedAt < YOUNG_JOB_MS)
    while (isGoingThere && localPortOf(url) !== null && this.#ports.length === 0 && isStarting()) {
      await sleep(POLL_MS, undefined, { signal })
      this.#ports = await this.#servers.ports()
    }
    return this.#isOwn(url) ? [] : [{ kind: 'domain', host: hostOf(url) }]
  }

  /** For a call that was let run at `url`. */
  gateAt(url: URL, clearance: Clearance, pageUrl: () => string): Gate {
    if (clearance.ruleOnHost?.(hostOf(url)) === 'deny' && !this.#isOwn(url) && url.protocol !== 'file:')
      throw new Error(`A permission rule denies ${url.host}.`)
    if (!this.#isOwn(url)) this.#approved.add(siteOf(url))
    return (wanted, isDocument) => {
      if (!/^(http|ws)s?:$/.test(wanted.protocol) || this.#isOwn(wanted)) return true
      const rule = clearance.ruleOnHost?.(hostOf(wanted))
      if (rule === 'deny') return false
      if (rule === 'allow' || this.#approved.has(siteOf(wanted))) return true
      // A site that was approved loads its own parts. A page that the agent can write must not carry data off that way.
      return !isDocument && rule !== 'ask' && isElsewhere(new URL(pageUrl())) && isElsewhere(wanted)
    }
  }

  #isOwn(url: URL): boolean {
    return this.#ports.includes(localPortOf(url) ?? 0)
  }
}
