import type { AskReason, Concern, Rule } from '#contract/permissions'
import type { GitWork, Placement } from './policy'
import type { Span } from './shell/types'

/** One thing that stands between a call and running, before the mode has had its say. */
export interface Finding extends Concern<AskReason | 'deny-rule'> {
  /**
   * `firm` asks whatever is allowed. `doubt` may hide something that a rule restricts, so only an exact rule
   * settles it. An `ordinary` one gives way to broad rules and modes.
   */
  weight: 'firm' | 'doubt' | 'ordinary'
  /** The allow rules that would settle it. */
  rules?: string[]
  /** The sandbox would not stop it. */
  isRead?: boolean
}

export function restricted(rule: Rule, about: Pick<Concern, 'span' | 'path'> = {}): Finding {
  return { reason: rule.list === 'deny' ? 'deny-rule' : 'ask-rule', weight: 'firm', rule, ...about }
}

/** How one effect stands with the rules and the sandbox. */
export interface Review {
  findings: Finding[]
  /** What plan mode refuses, with the span of each part of a line. Empty for a call that changes nothing. */
  changes: Pick<Finding, 'span' | 'path'>[]
  /** It only reads this machine's files, which goes on while the settings are broken. */
  isReading: boolean
  /** As in `Placed`. */
  isSealed?: boolean
  hidesSecretFiles?: boolean
  isUnapproved?: boolean
  /** Where it runs if nobody is asked, if the user approves it, and if auto mode does. */
  placement: Record<'allow' | 'ask' | 'judge', Placement>
  onlyGit?: boolean
  git?: GitWork
}

export const OUTSIDE: Review['placement'] = { allow: 'outside', ask: 'outside', judge: 'outside' }

/** How one step of a line stands with the rules. */
export interface Part {
  span: Span
  kind: 'read-only' | 'edit' | 'other'
  findings: Finding[]
  /** It is not read-only, and a rule approves it. */
  isApproved?: boolean
  isExcluded?: boolean
  /** It is known not to work in the sandbox. `rules` would save the answer, and `isSaved` says that one does. */
  outside?: { rules: string[]; isSaved: boolean }
  /** A plain `git add`, `git commit` or `git push`. */
  isCommit?: boolean
  /** Git at work on the project's files, or a command beside it that shows no file. */
  isGitWork?: boolean
  /** It is opened by the shell, for a command that is a part of its own. */
  isRedirect?: boolean
  /** As in `CommandEffects`. */
  origins?: (string | null)[]
  /** It may run unasked only where it can reach nothing but the workspace, and change nothing there. */
  isSealed?: boolean
  /** As in `Placed`. */
  hidesSecretFiles?: boolean
}
