import type { Engine } from '../../engine/engine'
import type { Policy } from '../../permissions/policy'
import { ruleOnHost } from '../../permissions/rules/domains'
import { hiddenFromSearch } from '../../permissions/rules/path-rules'
import { parseHost } from '../../system/network/addresses'
import { isInside } from '../../system/fs/paths'
import { findLocalPort, servedFiles } from '../../browser/addresses'
import type { SessionRef } from '../../browser/page'

/** A page asks for hundreds of parts at once, and they share one reading of the settings. */
const SHARED_MS = 500
const policies = new Map<string, Promise<Policy>>()

function policyOf({ projects }: Engine, at: SessionRef): Promise<Policy> {
  let policy = policies.get(at.sessionId)
  if (!policy) {
    policy = projects.inSession(at, async ({ permissions }) => (await permissions.access()).policy)
    policies.set(at.sessionId, policy)
    setTimeout(() => policies.delete(at.sessionId), SHARED_MS).unref()
  }
  return policy
}

/** A page's script can read what the page loads, so `Read` rules count too. */
export async function mayPreview(engine: Engine, at: SessionRef, file: string): Promise<boolean> {
  const policy = await policyOf(engine, at)
  return (
    [policy.root, ...policy.folders].some((folder) => isInside(folder, file)) &&
    !hiddenFromSearch(policy)(file)
  )
}

/** Why the rules keep a page from a web address, if they do. */
export async function objectionTo(
  engine: Engine,
  at: SessionRef,
  url: URL,
  heedsDenials: boolean,
): Promise<string | null> {
  const files = await servedFiles(url, at.root)
  if (files.length === 0 && !heedsDenials) return null
  const policy = await policyOf(engine, at)
  const isHidden = hiddenFromSearch(policy)
  if (files.some((file) => isHidden(file))) return 'a Read rule restricts that file'
  if (!heedsDenials || ruleOnHost(parseHost(url), policy.rules, policy.mode) !== 'deny') return null
  const port = findLocalPort(url)
  const isOwn =
    port !== null && (await engine.projects.sessionsOf(at.root).project.servers.ports()).includes(port)
  return isOwn ? null : 'a permission rule denies that host'
}
