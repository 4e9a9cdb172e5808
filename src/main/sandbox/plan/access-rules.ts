import path from 'node:path'
import {
  type ExistingPath,
  isUnder,
  resolveAllExisting,
  resolveExisting,
  tryLstat,
  tryReaddir,
} from '../../system/fs/probe'

export type Access = 'write' | 'read' | 'hidden'

/** Applies to everything under the path, up to a deeper rule. Where there is no rule, a command may read. */
export interface AccessRule extends ExistingPath {
  access: Access
}

/** Paths as they are spelled, which need not exist. */
interface RequestedAccess {
  /** Real paths. The workspace and the added folders, which the user chose even if they hold credentials. */
  workspace: readonly string[]
  /** Writable whatever else is said. */
  temporary: string
  writable: readonly string[]
  /** Read-only, except for what is writable deeper down. */
  guarded: readonly string[]
  /** Hidden, except for what is writable or `exposed` deeper down. */
  credentials: readonly string[]
  /** Credentials that are known not to exist, so they need no second look. */
  missingCredentials: readonly string[]
  exposed: readonly string[]
  denyWrite: readonly string[]
  denyRead: readonly string[]
  allowRead: readonly string[]
  neverRead: readonly string[]
  /** The tops of the repositories in play. */
  checkouts: readonly string[]
}

export interface FileAccess {
  /** Parents first, and each rule differs from its parent. */
  rules: AccessRule[]
  /** Writable folders that must keep their names, or the next command would not find what they protect. */
  pinned: string[]
  /** Paths that must not be written but cannot be mounted over, because they are missing or are symbolic links. */
  unguarded: string[]
}

export function findAccess(rules: readonly AccessRule[], target: string): Access {
  return rules.findLast((rule) => isUnder([rule.path], target))?.access ?? 'read'
}

export function listWritable(rules: readonly AccessRule[]): string[] {
  return rules.filter(({ access }) => access === 'write').map((rule) => rule.path)
}

/** Decides which of the requested kinds of access applies to each path. */
export async function resolveAccess(requested: RequestedAccess): Promise<FileAccess> {
  const groups = await Promise.all([
    resolveAllExisting(requested.workspace),
    resolveGranted(requested.writable, requested.workspace),
    resolveAllExisting(requested.guarded),
    resolveAllExisting(requested.credentials),
    resolveGranted(requested.exposed, requested.workspace),
    resolveAllExisting(requested.denyWrite),
    resolveAllExisting(requested.denyRead),
    resolveGranted(requested.allowRead, requested.workspace),
    resolveAllExisting(requested.neverRead),
  ])
  const [workspace, writable, guarded, credentials, exposed, denyWrite, denyRead, allowRead, neverRead] =
    groups
  const depthIn = (places: ExistingPath[], target: string): number =>
    Math.max(-1, ...places.filter((one) => isUnder([one.path], target)).map((one) => one.path.length))
  const covers = (places: ExistingPath[], target: string): boolean => depthIn(places, target) >= 0

  function decide(target: string): Access {
    if (isUnder([requested.temporary], target)) return 'write'
    if (covers(neverRead, target)) return 'hidden'
    const isAllowed = covers(allowRead, target)
    if (covers(denyRead, target) && !isAllowed) return 'hidden'

    const opened = depthIn(writable, target)
    const chosen = depthIn(workspace, target)
    const secret = depthIn(credentials, target)
    if (secret > chosen && secret >= opened + (isAllowed ? 1 : 0)) {
      return isAllowed || depthIn(exposed, target) >= secret ? 'read' : 'hidden'
    }
    const isWritable = Math.max(opened, chosen) > depthIn(guarded, target)
    return isWritable && !covers(denyWrite, target) ? 'write' : 'read'
  }

  const places = [{ path: requested.temporary, isFolder: true }, ...groups.flat()]
  const decided = simplifyRules(places.map((place) => ({ ...place, access: decide(place.path) })))
  const rules = simplifyRules(await splitHiddenFolders(decided, requested.checkouts))
  const closed = [
    requested.guarded,
    requested.credentials,
    requested.missingCredentials,
    requested.denyWrite,
    requested.denyRead,
    requested.neverRead,
  ].flat()
  return { rules, pinned: findPinnedFolders(rules), unguarded: await findUnguarded(closed, rules) }
}

/** A command can put a link in the workspace, so a link that leads out of it grants nothing. */
async function resolveGranted(
  paths: readonly string[],
  workspace: readonly string[],
): Promise<ExistingPath[]> {
  const places = await Promise.all(
    paths.map(async (spelled) => {
      const place = await resolveExisting(spelled)
      return place && isUnder(workspace, spelled) && place.path !== spelled ? null : place
    }),
  )
  return places.filter((place) => place !== null)
}

function simplifyRules(candidates: AccessRule[]): AccessRule[] {
  const rules: AccessRule[] = []
  for (const rule of candidates.toSorted((one, other) => one.path.length - other.path.length)) {
    if (findAccess(rules, rule.path) !== rule.access) rules.push(rule)
  }
  return rules
}

/**
 * A hidden folder with an exception in it has to let commands pass through, and git would then take the
 * rest of it for deleted. In a checkout, that rest is therefore hidden entry by entry.
 */
async function splitHiddenFolders(rules: AccessRule[], checkouts: readonly string[]): Promise<AccessRule[]> {
  async function split(rule: AccessRule): Promise<AccessRule[]> {
    const hasException = rules.some((other) => other.path !== rule.path && isUnder([rule.path], other.path))
    if (rule.access !== 'hidden' || !hasException || !isUnder(checkouts, rule.path)) return [rule]
    const rest = (await tryReaddir(rule.path))
      .filter((entry) => !entry.isSymbolicLink())
      .map((entry) => ({ ...rule, path: path.join(rule.path, entry.name), isFolder: entry.isDirectory() }))
      .filter((entry) => !rules.some((other) => other.path === entry.path))
    return [{ ...rule, access: 'read' }, ...(await Promise.all(rest.map(split))).flat()]
  }
  return (await Promise.all(rules.map(split))).flat()
}

function findPinnedFolders(rules: AccessRule[]): string[] {
  const pinned = new Set<string>()
  for (const rule of rules) {
    let folder = path.dirname(rule.path)
    for (; folder !== path.dirname(folder); folder = path.dirname(folder)) {
      if (findAccess(rules, path.dirname(folder)) === 'write') pinned.add(folder)
    }
  }
  for (const rule of rules) pinned.delete(rule.path)
  return [...pinned].sort()
}

async function findUnguarded(paths: string[], rules: AccessRule[]): Promise<string[]> {
  const open = [...new Set(paths)].filter((target) => findAccess(rules, target) === 'write')
  const entries = await Promise.all(open.map(tryLstat))
  return open.filter((_, index) => entries[index]?.isSymbolicLink() ?? true)
}
