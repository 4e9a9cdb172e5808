import { join } from 'node:path'
import type { Concern, ListedHost, ProjectHosts, Rule, RuleList, SandboxStatus } from '#contract/permissions'
import { isMemoryAccess } from '../../permissions/path-policy'
import { allowsDomain, domainPatterns, ruleOnHost } from '../../permissions/rules/domains'
import {
  allowedWritePatterns,
  deniedPatterns,
  hiddenByRules,
  hiddenFromSearch,
  openedSecretPatterns,
  unreadablePatterns,
} from '../../permissions/rules/path-rules'
import type { Placed, Placement, Policy, ShellGrant } from '../../permissions/policy'
import { protectedPatterns } from '../../permissions/protected-paths'
import type { Settings } from '../../settings/settings'
import { type PathMatcher, pathMatcher, type PathPattern } from '../../system/fs/path-patterns'
import { isSecretVariable } from '../../system/secrets/secret-variables'
import type { Confinement, HostFilter } from '../../sandbox/confinement'
import { HIDDEN_VARIABLE, type HiddenFromGit } from '../../sandbox/git/protocol'
import type { Scratch } from '../../sandbox/scratch/scratch-view'

/** What a session may do at one moment. */
export interface Access {
  policy: Policy
  settings: Settings
  sandbox: SandboxStatus
  /** Where skills and plugins keep their scripts. */
  extensionFolders?: readonly string[]
  /** For commands: the settings' `env`, and a worktree's ports. */
  variables: Record<string, string>
  /** From the settings, and those allowed for this session. */
  hosts: readonly ListedHost[]
  projectHosts(command: string): Promise<ProjectHosts>
  /** In a worktree, the branch to merge into. */
  baseBranch?: string
  /** Absent if the scratch folder could not be made. */
  scratch?: Scratch
}

export interface Clearance {
  /** The rules allowed the call, so nobody has seen its diff or command. */
  isUnasked?: boolean
  /** What a listing has to leave out. */
  isHidden: PathMatcher
  /** What a search of contents has to leave out: the same, and secret files. */
  isUnreadable?: PathMatcher
  /** Variables that name the files whose content the git wrapper must not print. */
  gitVariables?: (command: string) => Record<string, string>
  /** The variables that a command does not get. */
  withholds?: (name: string, value: string) => boolean
  /** Whether writing a real path saves a note to memory. */
  isMemory?(path: string): boolean
  /** The list of the strongest rule on a host that the call meets on its way, as after a redirect. */
  ruleOnHost?(host: string): RuleList | null
  /** Whether an allow rule names the host, and does not just allow all. */
  namesHost?(host: string): boolean
  variables: Record<string, string>
  scratch?: Scratch
  shell?: ShellGrant
  folders?: readonly string[]
  /** Absent where there is no sandbox. `confinement` is absent for a command that runs outside it. */
  sandbox?: { confinement?: Confinement; canLeave: boolean }
}

/** A script that could rewrite these files could remove the deny rules. */
const SETTINGS_FILES = ['/.costrict/settings*.json', '/.claude/settings*.json', '/.mcp.json']

/** Protected paths stay read-only, except those that the user has just approved. */
function guardedPatterns(root: string, placement: Placement, approved: readonly Concern[]): PathPattern[] {
  const asked = approved.flatMap(({ reason, path }) => (reason === 'protected' && path ? path : []))
  const guarded = [
    ...SETTINGS_FILES.map((pattern) => ({ base: root, pattern })),
    // `git switch` and installers rewrite these paths, so an approved command may write them.
    ...(placement === 'domains' ? protectedPatterns(root) : []),
  ]
  return guarded.filter((pattern) => !asked.some((path) => pathMatcher(pattern, true)(path)))
}

function createConfinement(
  access: Access,
  placement: Exclude<Placement, 'outside'>,
  approved: readonly Concern[],
): Confinement {
  const { policy } = access
  const { sandbox } = access.settings
  return {
    folders: policy.folders,
    scratch: access.scratch,
    baseBranch: access.baseBranch,
    isTrusted: policy.isTrusted,
    allowWrite: [...sandbox.allowWrite, ...allowedWritePatterns(policy)],
    denyWrite: [
      ...sandbox.denyWrite,
      ...deniedPatterns(policy, 'write'),
      ...guardedPatterns(policy.root, placement, approved),
    ],
    denyRead: sandbox.denyRead,
    allowRead: [
      ...sandbox.allowRead,
      ...(access.extensionFolders ?? []).map((base) => ({ base, pattern: '' })),
    ],
    neverRead: deniedPatterns(policy, 'read'),
    network: chooseNetwork(access, placement),
    allowUnixSockets: sandbox.allowUnixSockets,
  }
}

/** `approved` are the concerns that the user has approved. */
export function createClearance(
  access: Access,
  { placement, onlyGit, git, isSealed, shell, isUnapproved, hidesSecretFiles }: Placed,
  approved: readonly Concern[] = [],
): Clearance {
  const { policy, variables } = access
  // Whoever approved a `git submodule` line has seen what it writes there.
  const opened: Concern[] = git?.words.includes('submodule')
    ? [{ reason: 'protected', path: join(policy.root, '.gitmodules') }]
    : []
  const rules = policy.rules.filter(
    (rule) => rule.list !== 'ask' || !approved.some((concern) => concern.rule?.text === rule.text),
  )
  const isUnreadable = hiddenFromSearch({ ...policy, rules })
  const hidesSecrets = isUnapproved === true && policy.mode !== 'bypassPermissions'
  const hidden: HiddenFromGit = {
    denied: unreadablePatterns({ ...policy, rules }),
    secrets: hidesSecrets ? { opened: openedSecretPatterns(policy) } : null,
  }
  // A program that runs git itself, such as for a backup, needs complete output.
  const mayRunPrograms = !isUnapproved || placement === 'domains'
  // As in Claude Code, a command that leaves the sandbox gets the denied variables. Without a sandbox, none does.
  const hasLeft = policy.sandbox.state === 'on' && placement === 'outside'
  const deniedVariables = hasLeft ? [] : access.settings.sandbox.deniedVariables
  return {
    isHidden: hiddenByRules({ ...policy, rules }),
    isUnreadable,
    gitVariables: (command): Record<string, string> =>
      (hidden.denied.length > 0 || hidden.secrets) && (!mayRunPrograms || /\bgit\b/.test(command))
        ? { [HIDDEN_VARIABLE]: JSON.stringify(hidden) }
        : {},
    withholds: (name, value) =>
      deniedVariables.includes(name) || (isUnapproved === true && isSecretVariable(name, value)),
    isMemory: (path) => isMemoryAccess('write', { path, link: path }, policy),
    ruleOnHost: (host) => ruleOnHost(host, rules, policy.mode),
    namesHost: (host) =>
      domainPatterns(rules, 'allow').some(
        (pattern) => /[^*.]/.test(pattern) && allowsDomain(host, [pattern]),
      ),
    variables,
    scratch: access.scratch,
    shell,
    folders: policy.folders,
    ...(policy.sandbox.state === 'on' && {
      sandbox: {
        confinement:
          placement === 'outside'
            ? undefined
            : {
                ...createConfinement(access, placement, [...approved, ...opened]),
                onlyGit,
                git,
                isSealed,
                isReadOnly: isSealed,
                ...(hidesSecretFiles && { hidesSecretFile: isUnreadable }),
              },
        canLeave: policy.sandbox.allowUnsandboxed && !policy.isUnattended && policy.mode !== 'dontAsk',
      },
    }),
  }
}

/** The patterns of one list, from the sandbox's settings and from `WebFetch(domain:…)` rules. */
function patternsIn(list: RuleList, { policy, settings: { sandbox }, hosts }: Access): string[] {
  const counts = ({ scope }: Rule): boolean =>
    list !== 'allow' || !sandbox.managedDomainsOnly || scope === 'managed'
  const listed = hosts.filter((host) => host.list === list).map(({ text }) => text)
  return [...listed, ...domainPatterns(policy.rules.filter(counts), list)]
}

/** `name` is a host, or one port of this machine. */
export function strongestList(name: string, access: Access): RuleList | undefined {
  const host = name.replace(/:\d+$/, '')
  const spellings = [
    name,
    host,
    ...(host === 'localhost' ? [name.replace(host, '127.0.0.1'), '127.0.0.1'] : []),
  ]
  const isIn = (list: RuleList): boolean =>
    spellings.some((one) => allowsDomain(one, patternsIn(list, access)))
  return (['deny', 'ask', 'allow'] as const).find(isIn)
}

export async function ownHosts(access: Access, command: string): Promise<string[]> {
  const { managedDomainsOnly, strictAllowlist } = access.settings.sandbox
  if (access.policy.mode !== 'auto' || managedDomainsOnly || strictAllowlist) return []
  const { registries, remotes } = await access.projectHosts(command)
  return [...registries, ...remotes]
}

/** An approved command gets the whole network, unless the sandbox's settings limit it. */
function chooseNetwork(access: Access, placement: Placement): Confinement['network'] {
  if (placement === 'offline') return 'offline'
  const { managedDomainsOnly, strictAllowlist } = access.settings.sandbox
  if (placement === 'domains' || managedDomainsOnly || strictAllowlist) return hostFilter(access)
  const denied = access.hosts.filter(({ list }) => list === 'deny')
  if (denied.length === 0) return 'network'
  // This machine has several names, so a connection to it is then decided by its port.
  const isLocal = (host: string): boolean => /localhost(:|$)|^127\.|^::1$|^0\.0\.0\.0$/.test(host)
  const deniesLocal = denied.some(({ text }) => isLocal(text))
  return {
    ...hostFilter(access),
    allows: (host) => strongestList(host, access) !== 'deny' && !(deniesLocal && isLocal(host)),
  }
}

function hostFilter(access: Access): HostFilter {
  return {
    allows: (host) => strongestList(host, access) === 'allow',
    localHosts: async (command) =>
      [...patternsIn('allow', access), ...(await ownHosts(access, command))].filter(
        (name) => (strongestList(name, access) ?? 'allow') === 'allow',
      ),
  }
}
