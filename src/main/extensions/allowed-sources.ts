import type { ExtensionProblem, Origin } from '#contract/extensions'
import { errorMessage } from '#contract/errors'
import type { ExtensionSettings, MarketplaceSource } from '../settings/settings'

/** Whether the policy lets a skill, agent, hook or server come from where it does. If not, that is reported. */
export function isFromAllowedSource(
  kind: ExtensionSettings['pluginOnly'][number],
  { origin: { scope, file } }: { origin: Origin },
  { pluginOnly }: ExtensionSettings,
  problems: ExtensionProblem[],
): boolean {
  if (!pluginOnly.includes(kind) || ['managed', 'plugin', 'built-in'].includes(scope)) return true
  const detail = `${kind} (strictPluginOnlyCustomization)`
  if (!problems.some((other) => other.file === file && other.detail === detail))
    problems.push({ file: file ?? '', kind: 'forbidden', detail })
  return false
}

/** The same for each way to write one repository: `host/owner/name`, or a path. */
function addressOf({ repo, url, path }: MarketplaceSource): string {
  const remote = repo ? `github.com/${repo}` : url?.replace(/^(\w+:\/\/)?([^/@]*@)?([^/:]*):?/, '$3/')
  return (
    remote
      ?.toLowerCase()
      .replace(/\/+/g, '/')
      .replace(/(\.git)?\/?$/, '') ??
    path ??
    ''
  )
}

function matchesSource(listed: MarketplaceSource, source: MarketplaceSource): boolean {
  const [wanted, address] = [addressOf(listed), addressOf(source)]
  const isRemote = Boolean(source.repo ?? source.url)
  if (listed.hostPattern) return isRemote && new RegExp(listed.hostPattern).test(address.split('/')[0] ?? '')
  if (listed.pathPattern) return !isRemote && new RegExp(listed.pathPattern).test(address)
  if (listed.ref !== undefined && listed.ref !== source.ref) return false
  return wanted.endsWith('/*') ? address.startsWith(wanted.slice(0, -1)) : wanted !== '' && wanted === address
}

/** The setting that rules out a plugin's source, if one does. A source that is not known passes no list. */
export function findMarketplaceLimit(
  source: MarketplaceSource | undefined,
  { allowedMarketplaces: allowed, blockedMarketplaces: blocked }: ExtensionSettings,
): string | null {
  try {
    if (blocked.some((one) => !source || matchesSource(one, source))) return 'blockedMarketplaces'
    const isAllowed = allowed?.some((one) => source && matchesSource(one, source)) ?? true
    return isAllowed ? null : 'strictKnownMarketplaces'
  } catch (error) {
    return errorMessage(error)
  }
}
