import { realpath } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import { findLocalPort, servedFiles } from '../../browser/addresses'
import type { SessionRef } from '../../browser/page'
import type { Policy } from '../../permissions/policy'
import { ruleOnHost } from '../../permissions/rules/domains'
import { hiddenFromSearch } from '../../permissions/rules/path-rules'
import type { Projects } from '../../projects/projects'
import { unlessMissing } from '../../system/errors'
import { isInside } from '../../system/fs/paths'
import { parseHost } from '../../system/network/addresses'

/** A page asks for hundreds of parts at once, and they share one reading of the settings. */
const SHARED_MS = 500

/** What a session's permission rules let its page load. */
export class PageRules {
  readonly #projects: Projects
  readonly #session: SessionRef
  #policy: Promise<Policy> | undefined

  constructor(projects: Projects, session: SessionRef) {
    this.#projects = projects
    this.#session = session
  }

  /** For a `file:` address. A page's script can read what the page loads, so `Read` rules count too. */
  async mayOpen(url: URL): Promise<boolean> {
    const spelled = fileURLToPath(url)
    const file = (await unlessMissing(realpath(spelled))) ?? spelled
    const policy = await this.#readPolicy()
    return (
      [policy.root, ...policy.folders].some((folder) => isInside(folder, file)) &&
      !hiddenFromSearch(policy)(file)
    )
  }

  /** Why the rules keep the page from a web address, if they do. */
  async findObjection(url: URL, appliesDenyRules: boolean): Promise<string | null> {
    const { root } = this.#session
    const files = await servedFiles(url, root)
    if (files.length === 0 && !appliesDenyRules) return null
    const policy = await this.#readPolicy()
    const isHidden = hiddenFromSearch(policy)
    if (files.some((file) => isHidden(file))) return 'a Read rule restricts that file'
    if (!appliesDenyRules || ruleOnHost(parseHost(url), policy.rules, policy.mode) !== 'deny') return null
    const port = findLocalPort(url)
    const isOwn = port !== null && (await this.#projects.get(root).servers.ports()).includes(port)
    return isOwn ? null : 'a permission rule denies that host'
  }

  #readPolicy(): Promise<Policy> {
    if (!this.#policy) setTimeout(() => (this.#policy = undefined), SHARED_MS).unref()
    return (this.#policy ??= this.#projects.inSession(
      this.#session,
      async ({ permissions }) => (await permissions.access()).policy,
    ))
  }
}
