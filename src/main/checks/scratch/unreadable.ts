import path from 'node:path'
import { listSkippedFolders } from '../../sandbox/plan/dependency-folders'
import { foldersAbove } from '../../system/fs/paths'
import { type PathMatcher, pathMatcher, type PathPattern } from '../../system/fs/path-patterns'

/** What the sandbox keeps from commands. The rules name the project's paths, so a copy leaves these files out. */
export interface Unreadable {
  always: readonly PathPattern[]
  denied: readonly PathPattern[]
  /** Exceptions to `denied`. */
  allowed: readonly PathPattern[]
}

/**
 * The matcher takes names under `top`, with `/`. As in the sandbox, a rule does not look into dependencies, and a
 * rule for a link holds for what the link leads to.
 */
export function matchUnreadable(
  top: string,
  { always, denied, allowed }: Unreadable,
  links: ReadonlyMap<string, readonly string[]>,
): PathMatcher {
  function matchAny(patterns: readonly PathPattern[], isRestriction: boolean): PathMatcher {
    const matchers = patterns.map((rule): PathMatcher => {
      const matches = pathMatcher(rule, isRestriction)
      const spelled = `${path.relative(top, rule.base).split(path.sep).join('/')}/${rule.pattern}`
      const skipped = isRestriction ? listSkippedFolders(spelled) : []
      return (name, isFolder) => {
        const parts = name.split('/')
        const depth = parts.slice(0, -1).findIndex((part) => skipped.includes(part)) + 1
        return matches(path.join(top, ...parts.slice(0, depth || undefined)), isFolder || depth > 0)
      }
    })
    return (name, isFolder) => matchers.some((matches) => matches(name, isFolder))
  }
  const [isNever, isDenied, isAllowed] = [
    matchAny(always, true),
    matchAny(denied, true),
    matchAny(allowed, false),
  ]
  const isUnreadable: PathMatcher = (...file) =>
    isNever(...file) || (isDenied(...file) && !isAllowed(...file))
  return (name, isFolder) => {
    const aliases = [...foldersAbove(name), name].flatMap((reached) =>
      (links.get(reached) ?? []).map((link) => link + name.slice(reached.length)),
    )
    return [name, ...aliases].some((one) => isUnreadable(one, isFolder))
  }
}
