import path from 'node:path'
import { type Rule, type RuleList, ruleListSchema } from '#contract/permissions'
import { type PathMatcher, pathMatcher } from '../system/fs/path-patterns'
import { isInside, shownPath } from '../system/fs/paths'
import { holdsPrivateKey, isSecretFile } from '../system/secrets/secret-files'
import { type Finding, restricted } from './findings'
import type { Disk, Policy } from './policy'
import { isProtected } from './protected-paths'
import {
  absoluteSpecifier,
  type Access,
  escapePattern,
  openedSecrets,
  type PathRule,
  pathRules,
  toPlainBase,
} from './rules/path-rules'
import { bareRule } from './rules/tool-rules'

/** A real path, and the absolute path by which it was reached. */
export interface Target {
  path: string
  link: string
}

interface ResolvedRule extends PathRule {
  matches: PathMatcher
}

/** Checks paths against the rules, for the file tools and for commands. One is made for each decision. */
export class PathPolicy {
  private constructor(
    private readonly policy: Policy,
    private readonly disk: Disk,
    private readonly rules: Record<Access, ResolvedRule[]>,
  ) {}

  static async of(policy: Policy, disk: Disk): Promise<PathPolicy> {
    const spellings = async (found: PathRule): Promise<ResolvedRule[]> => {
      const stem = toPlainBase(found)
      const isAllow = found.rule.list === 'allow'
      // A link that the project holds must not widen what a rule allows.
      const base =
        isAllow && isInside(policy.root, stem.base)
          ? stem.base
          : await disk.realPath(stem.base).catch(() => stem.base)
      return [...new Set([stem.base, base])].map((folder) => {
        const pattern = { base: folder, pattern: stem.pattern }
        return { ...pattern, rule: found.rule, matches: pathMatcher(pattern, !isAllow) }
      })
    }
    const resolve = async (access: Access): Promise<ResolvedRule[]> => {
      const rules = ruleListSchema.options.flatMap((list) => pathRules(policy, list, access))
      return (await Promise.all(rules.map(spellings))).flat()
    }
    return new PathPolicy(policy, disk, { read: await resolve('read'), write: await resolve('write') })
  }

  isInWorkspace(target: string): boolean {
    return [this.policy.root, ...this.policy.folders].some((folder) => isInside(folder, target))
  }

  /** The project may itself be reached through a link, which says nothing about its files. */
  async target(real: string, link: string): Promise<Target> {
    if (link === real || this.isInWorkspace(link) || !this.isInWorkspace(real)) return { path: real, link }
    for (let folder = link; folder !== path.dirname(folder); folder = path.dirname(folder)) {
      const found = await this.disk.realPath(folder)
      if (found === this.policy.root || this.policy.folders.includes(found)) {
        return { path: real, link: path.join(found, path.relative(folder, link)) }
      }
    }
    return { path: real, link }
  }

  private restrictions(access: Access): ResolvedRule[] {
    return this.rules[access].filter(({ rule }) => rule.list !== 'allow')
  }

  /** Whether any deny or ask rule names paths, or paths that may lie in one folder. */
  isRestricted(access: Access, folder?: string): boolean {
    return this.restrictions(access).some(({ base }) => {
      const [one, other] = [base.toLowerCase(), (folder ?? base).toLowerCase()]
      return isInside(one, other) || isInside(other, one)
    })
  }

  /** Whether the sandbox alone enforces the restrictions. It can hide files, but cannot prevent a new file. */
  isUpheldBySandbox(access: Access): boolean {
    const ofReading = new Set(this.restrictions('read').map(({ rule }) => rule))
    return access === 'read' || this.restrictions('write').every(({ rule }) => ofReading.has(rule))
  }

  /** Whether a deny or ask rule is tied to a path within this folder. */
  isNamedWithin(folder: string): boolean {
    return this.restrictions('write').some(({ base }) => isInside(folder, base))
  }

  private matching(list: RuleList, access: Access, target: string): Rule | undefined {
    // The target may be a folder, and a restriction on a folder has to cover the folder itself.
    return this.rules[access].find(
      ({ rule, matches }) => rule.list === list && matches(target, list !== 'allow'),
    )?.rule
  }

  /** A deny or ask rule applies to the link and to its target. */
  restriction(access: Access, { path: real, link }: Target): Finding | null {
    for (const list of ['deny', 'ask'] as const) {
      const rule = this.matching(list, access, real) ?? this.matching(list, access, link)
      if (rule) return restricted(rule, { path: real })
    }
    return null
  }

  /** The finding for reading a `.env` file or a private key. `isVersion`: git reads it, so it need not be on disk. */
  async secretFile({ path: real, link }: Target, isVersion = false): Promise<Finding[]> {
    const text = isVersion || !this.disk.smallText ? '' : await this.disk.smallText(real)
    const isSecret = text !== null && (isSecretFile(real) || isSecretFile(link) || holdsPrivateKey(text))
    if (!isSecret || openedSecrets(this.policy)(real)) return []
    const { root } = this.policy
    const specifier = isInside(root, real)
      ? `/${escapePattern(shownPath(root, real))}`
      : absoluteSpecifier(real)
    return [
      { reason: 'secret-file', weight: 'ordinary', path: real, rules: [`Read(${specifier})`], isRead: true },
    ]
  }

  isProtected({ path: real, link }: Target): boolean {
    return [real, link].some((spelling) => isProtected(spelling, this.policy.root, this.policy.storageHome))
  }

  /** The worktree may lie in the main checkout, and the user may have added a part of that. */
  isMainCheckout(target: string): boolean {
    const { mainCheckout, root, folders } = this.policy
    if (!mainCheckout || !isInside(mainCheckout, target)) return false
    return ![root, ...folders].some((folder) => isInside(mainCheckout, folder) && isInside(folder, target))
  }

  /** The findings for one access. `acceptsEdits`: the mode allows writes in the workspace. */
  findings(access: Access, target: Target, acceptsEdits: boolean): Finding[] {
    const { policy } = this
    const restriction = this.restriction(access, target)
    const found = restriction ? [restriction] : []
    if (access === 'write' && this.isProtected(target)) {
      return [...found, { reason: 'protected', weight: 'firm', path: target.path }]
    }
    if (access === 'write' && this.isMainCheckout(target.path)) {
      return [...found, { reason: 'main-checkout', weight: 'firm', path: target.path }]
    }
    const tool = access === 'read' ? 'Read' : 'Edit'
    const isFree = (spelling: string): boolean =>
      access === 'read'
        ? this.isInWorkspace(spelling) || policy.readable.some((folder) => isInside(folder, spelling))
        : acceptsEdits && this.isInWorkspace(spelling)
    if (restriction || isFree(target.path) || bareRule(policy.rules, 'allow', tool)) return found

    const unmet = [...new Set([target.path, target.link])].filter(
      (spelling) => !isFree(spelling) && !this.matching('allow', access, spelling),
    )
    if (unmet.length === 0) return []
    const reason = this.isInWorkspace(target.path) ? 'edit' : 'outside'
    const rules = unmet.map((spelling) => `${tool}(${this.specifierFor(spelling)})`)
    return [{ reason, weight: 'ordinary', path: target.path, rules, isRead: access === 'read' }]
  }

  private specifierFor(target: string): string {
    if (isInside(this.policy.root, target)) return '/**'
    const folder = this.policy.folders.find((added) => isInside(added, target))
    return folder ? `${absoluteSpecifier(folder)}/**` : absoluteSpecifier(target)
  }
}

/** Whether a file tool reads or writes the project's memory, which needs no approval. */
export function isMemoryAccess(access: Access, { path, link }: Target, policy: Policy): boolean {
  const { memory, root, storageHome } = policy
  if (!memory) return false
  if (access === 'read') return [memory.folder, ...memory.inherited].some((folder) => isInside(folder, path))
  // A link in the project must not turn an edit there into a note for every later session.
  const isDisguised = link !== path && isInside(root, link) && !isInside(memory.folder, link)
  return (
    isInside(memory.folder, path) &&
    /\.md$/i.test(path) &&
    !isDisguised &&
    !isProtected(path, memory.folder, storageHome)
  )
}
