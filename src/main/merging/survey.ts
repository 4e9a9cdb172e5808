import type { ConflictStatuses } from '#contract/merging'
import type { Finding } from '#contract/together'
import type { Worktree } from '#contract/worktrees'
import type { Git } from '../git/git'
import { resolveNames } from '../git/rev-parse'
import type { Checkout } from './merge-context'
import { type Candidate, type CheckTree, readCandidate, TrialMerge } from './trial-merge'
import type { TrialStore } from './uncommitted-work'

/** Names the files of a worktree and of its base. */
export interface Versions {
  root: string
  base: string
  version: string
  baseVersion: string
}

interface Pending extends Versions, Pick<Worktree, 'name' | 'trial'> {
  isBehind: boolean
}

/** A project as it was read at one time. */
export interface Reading {
  checks: string[]
  worktrees: Worktree[]
  /** The worktrees that have something to merge. */
  pending: Pending[]
  /** The worktrees whose code may be run. */
  included: ReadonlySet<string>
}

/** The finding holds for as long as `describeFiles` gives `files` for its worktrees. */
export interface DatedFinding {
  finding: Finding
  files: string
}

export function listPending(worktrees: readonly Worktree[], read: ConflictStatuses): Pending[] {
  const pending = worktrees.flatMap(({ root, name, base, trial }) => {
    const status = read.statuses.find((one) => one.root === root)
    if (!status?.hasWork || !base || read.isGitTooOld) return []
    const { version, baseVersion, behind } = status
    return { root, name, base, trial, version, baseVersion, isBehind: behind > 0 }
  })
  return pending.sort((one, other) => one.name.localeCompare(other.name))
}

export function describeFiles(
  { checks, pending }: { checks: string[]; pending: Versions[] },
  named: readonly { root: string }[] = pending,
): string {
  const found = named.map(({ root }) => pending.find((one) => one.root === root))
  return JSON.stringify([
    checks,
    found.map((one) => one && [one.root, one.base, one.baseVersion, one.version]),
  ])
}

/** The sets that are checked together: those with one base, and of the attempts at one task only the first. */
export function listGroups(reading: Reading, isAskedFor: boolean): Pending[][] {
  if (reading.checks.length === 0) return []
  const pending = reading.pending.filter(({ root }) => reading.included.has(root))
  const kept = pending.filter((one) => !one.trial || pending.find(({ trial }) => trial === one.trial) === one)
  const groups = [...new Set(kept.map(({ base }) => base))].map((base) =>
    kept.filter((one) => one.base === base),
  )
  // A single worktree that has all of its base is its own merge, which its sessions check.
  return groups.filter((group) => isAskedFor || group.length > 1 || group.some(({ isBehind }) => isBehind))
}

interface SurveyOptions {
  store: TrialStore
  /** It writes to `store`. */
  git: Git
  open: (root: string) => Promise<Checkout>
  check: CheckTree
}

/** The files may have changed since the reading, so each finding names those that were really checked. */
export async function surveyGroup(
  reading: Reading,
  group: readonly Pending[],
  { store, git, open, check }: SurveyOptions,
): Promise<DatedFinding[]> {
  const name = group[0]?.base ?? ''
  const ref = `refs/heads/${name}`
  const [commit = '', baseVersion = ''] = await resolveNames(git, ref, `${ref}^{tree}`)
  const candidates: Candidate[] = []
  const pending: Pending[] = []
  for (const one of group) {
    const candidate = await readCandidate(store, await open(one.root), one)
    candidates.push(candidate)
    pending.push({ ...one, baseVersion, version: candidate.tree })
  }
  const findings = await new TrialMerge(git, { name, commit }, check).survey(candidates)
  return findings.map((finding) => ({
    finding,
    files: describeFiles({ ...reading, pending }, finding.worktrees),
  }))
}
