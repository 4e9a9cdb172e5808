import type { AskReason, Concern, Rule } from '#contract/permissions'
import type { GitWork, Placement } from './policy'
import type { Span } from './shell/types'

/** A reason to ask about a call or to deny it, before the mode is applied. */
export interface Finding extends Concern<AskReason | 'deny-rule'> {
  /**
   * A `firm` finding always asks. A `doubt` may hide something that a rule restricts, so only an exact rule removes
   * it. Broad rules and modes remove an `ordinary` finding.
   */
  weight: 'firm' | 'doubt' | 'ordinary'
  rules?: string[]
  /** The finding is about a read, which the sandbox would not stop. */
  isRead?: boolean
}

export function restricted(rule: Rule, about: Pick<Concern, 'span' | 'path'> = {}): Finding {
  return { reason: rule.list === 'deny' ? 'deny-rule' : 'ask-rule', weight: 'firm', rule, ...about }
}

export interface Review {
  findings: Finding[]
  /** What plan mode refuses, with the span of each part of a line. Empty for a call that changes nothing. */
  changes: Pick<Finding, 'span' | 'path'>[]
  /** The effect only reads local files, which stays allowed while the settings are broken. */
  isReading: boolean
  isSealed?: boolean
  hidesSecretFiles?: boolean
  isUnapproved?: boolean
  /** Where the command runs if nobody is asked, if the user approves it, and if auto mode approves it. */
  placement: Record<'allow' | 'ask' | 'judge', Placement>
  onlyGit?: boolean
  git?: GitWork
}

export const OUTSIDE: Review['placement'] = { allow: 'outside', ask: 'outside', judge: 'outside' }

/** What the rules make of one step of a line. */
export interface Part {
  span: Span
  kind: 'read-only' | 'edit' | 'other'
  findings: Finding[]
  /** The step is not read-only, and a rule approves it. */
  isApproved?: boolean
  isExcluded?: boolean
  /** The step cannot work in the sandbox. `rules` would save an approval, and `isSaved` says that one is saved. */
  outside?: { rules: string[]; isSaved: boolean }
  /** A plain `git add`, `git commit` or `git push`. */
  isCommit?: boolean
  /** A git command that works on the project's files, or a harmless command beside it. */
  isGitWork?: boolean
  /** The shell opens this file, for a command that is a separate part. */
  isRedirect?: boolean
  origins?: (string | null)[]
  /** The step may run without approval only where it can read just the workspace, and change nothing. */
  isSealed?: boolean
  hidesSecretFiles?: boolean
}
