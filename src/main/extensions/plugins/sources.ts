// Where marketplaces and plugins come from, and which of those places the policy allows.
import path from 'node:path'
import { CommandError, errorMessage } from '#contract/errors'
import type { Revision } from '../../git/download'
import type { MarketplaceSource } from '../../settings/extension-settings'
import type { ExtensionSettings } from '../../settings/settings'
import { resolveExisting } from '../../system/fs/probe'
import { absolutePath } from '../../system/fs/real-path'

export const GIT_ADDRESS = /^((https?|ssh|git|file):\/\/|\w[\w.-]*@[\w.-]+:)\S+$/
const GITHUB_REPOSITORY = /^\w[\w-]*\/[\w.-]+$/
const REF = /^\w[\w./+@-]*$/

export function withoutLogin(text: string): string {
  return text.replace(/(https?:\/\/)[^\s/]*@/g, '$1')
}

/** Reads `owner/repo`, a git address, the address of a JSON file, or a path. `#REF` names a branch or tag. */
export async function parseTypedSource(typed: string, cwd: string): Promise<MarketplaceSource> {
  const text = typed.replace(/^(["'])(.*)\1$/, '$2').replace(/^(?=github\.com\/)/, 'https://')
  if (/^https?:\/\/[^?#]+\.json([?#]|$)/i.test(text)) {
    const url = text.replace(
      /^https:\/\/github\.com\/([^/]+\/[^/]+)\/blob\//,
      'https://raw.githubusercontent.com/$1/',
    )
    return { source: 'url', url }
  }
  const [, address = text, ref] =
    /^(.+?)#(.+)$/.exec(text) ?? /^(https:\/\/github\.com\/.+?)\/tree\/(.+)$/.exec(text) ?? []
  if (GIT_ADDRESS.test(address)) return { source: 'git', url: address, ref }
  const local = absolutePath(cwd, text)
  const found = await resolveExisting(local)
  const [repo = '', branch = ref] = address.split('@')
  if (!found && GITHUB_REPOSITORY.test(repo)) return { source: 'github', repo, ref: branch }
  return { source: found?.isFolder === false ? 'file' : 'directory', path: local }
}

export function describeSource({ source, repo, url, path, ref }: MarketplaceSource): string {
  return withoutLogin(repo ?? url ?? path ?? source) + (ref ? `#${ref}` : '')
}

/** Refuses an address, a branch or a commit that git could take for an option or for a program. */
export function toRevision({ repo, url, ref, sha }: MarketplaceSource & { sha?: string }): Revision {
  const written = repo ?? url ?? ''
  const address = GITHUB_REPOSITORY.test(written)
    ? `https://github.com/${written.replace(/\.git$/, '')}.git`
    : written
  const isAddress = GIT_ADDRESS.test(address) || (path.isAbsolute(address) && !/^[\\/]{2}/.test(address))
  if (!isAddress || (ref && !REF.test(ref)) || (sha && !/^([\da-f]{40}|[\da-f]{64})$/i.test(sha)))
    throw new CommandError('plugin-source-unsupported', withoutLogin([written, ref, sha].join(' ').trim()))
  return { address, ref: ref || undefined, sha: sha || undefined }
}

export function isSameSource(one: MarketplaceSource, other: MarketplaceSource): boolean {
  return normalizeAddress(one) === normalizeAddress(other)
}

/** Gives the same text for each way to write one repository: `host/owner/name`, or a path. */
function normalizeAddress({ repo, url, path }: MarketplaceSource): string {
  const remote = repo ? `github.com/${repo}` : url?.replace(/^(\w+:\/\/)?([^/@]*@)?([^/:]*):?/, '$3/')
  if (remote === undefined) return path ?? ''
  return remote
    .toLowerCase()
    .replace(/\/+/g, '/')
    .replace(/(\.git)?\/?$/, '')
}

function matchesSource(listed: MarketplaceSource, source: MarketplaceSource): boolean {
  const [wanted, address] = [normalizeAddress(listed), normalizeAddress(source)]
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
