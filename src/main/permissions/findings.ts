import type { AskReason, Concern, Rule } from '#contract/permissions'
import type { GitWork, Placement } from './policy'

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
