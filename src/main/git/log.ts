// Questions about history: `log`, `rev-list`, `merge-base` and the list of stashes.
import { type Git, unlessGitFails } from './git'
import { findId } from './rev-parse'
import { readLine, readRecords, readText, runGit } from './runner'

const MAX_TIMED_COMMITS = 200
const LOG = ['log', '-z', '--no-show-signature']

/** `null` before the first commit. */
export async function findHeadCommit(git: Git): Promise<string | null> {
  return (await readLine(git, ['rev-list', '--max-count=1', '--ignore-missing', 'HEAD', '--'])) || null
}

/** `null` where the two share no history. */
export async function findMergeBase(git: Git, one: string, other: string): Promise<string | null> {
  return (await readLine(git, ['merge-base', one, other], { expected: [1] })) || null
}

/** False also where either commit is missing. */
export async function isAncestor(git: Git, earlier: string, commit: string): Promise<boolean> {
  return (await unlessGitFails(runGit(git, ['merge-base', '--is-ancestor', earlier, commit]))) !== null
}

async function findsAnyCommit(git: Git, selection: readonly string[]): Promise<boolean> {
  return (await readLine(git, ['rev-list', '--max-count=1', ...selection, '--'])) !== ''
}

/** Whether the history of `commit` has a commit that none of `others` has. */
export function hasCommitsBeyond(git: Git, commit: string, others: readonly string[]): Promise<boolean> {
  return findsAnyCommit(git, [commit, '--not', ...others])
}

/** Whether no branch, tag or remote branch holds the commit. */
export function isUnreferenced(git: Git, commit: string): Promise<boolean> {
  return hasCommitsBeyond(git, commit, ['--branches', '--tags', '--remotes'])
}

/** Whether no remote branch holds the commit. */
export function isUnpushed(git: Git, commit: string): Promise<boolean> {
  return hasCommitsBeyond(git, commit, ['--remotes'])
}

/** The same for HEAD, the stash and all local branches. */
export function hasUnpushedCommits(git: Git): Promise<boolean> {
  return findsAnyCommit(git, ['--ignore-missing', 'HEAD', 'refs/stash', '--branches', '--not', '--remotes'])
}

export function hasMergeCommits(git: Git, range: string): Promise<boolean> {
  return findsAnyCommit(git, ['--merges', range])
}

export async function countCommits(git: Git, range: string): Promise<number> {
  return Number(await readLine(git, ['rev-list', '--count', range, '--']))
}

export async function countAheadAndBehind(git: Git, head: string, base: string): Promise<[number, number]> {
  const counts = await readLine(git, ['rev-list', '--left-right', '--count', `${head}...${base}`])
  const [ahead, behind] = counts.split('\t')
  return [Number(ahead), Number(behind)]
}

interface CommitSummary {
  /** Abbreviated. */
  id: string
  subject: string
}

/** Newest first. `HEAD` gives none before the first commit. */
export async function listCommits(git: Git, range: string, limit: number): Promise<CommitSummary[]> {
  const options = ['--encoding=UTF-8', '--format=%h %s', `--max-count=${limit}`, '--ignore-missing']
  return (await readRecords(git, [...LOG, ...options, range, '--'])).map((line) => {
    const [id = '', ...words] = line.split(' ')
    return { id, subject: words.join(' ') }
  })
}

/** Every path that a commit in the range changed, relative to the top. */
export function listPathsInCommits(git: Git, range: string): Promise<string[]> {
  return readRecords(git, [...LOG, '--format=', '--name-only', '--no-renames', '--no-relative', range, '--'])
}

/** When each file was last committed, in epoch milliseconds, for those committed after `since`. */
export async function readCommitTimes(git: Git, commit: string, since: number): Promise<Map<string, number>> {
  const limits = [`--since=${new Date(since).toISOString()}`, `--max-count=${MAX_TIMED_COMMITS}`]
  const options = ['--format=/%ct', '--name-only', '--no-renames', '--relative']
  const records = await readRecords(git, [...LOG, ...limits, ...options, commit, '--'])

  const times = new Map<string, number>()
  let time = 0
  // No relative path starts with a slash, so a slash marks a commit's time.
  for (const field of records.map((text) => text.replace(/^\n/, ''))) {
    if (field.startsWith('/')) time = Number(field.slice(1)) * 1000
    else if (field && !times.has(field)) times.set(field, time)
  }
  return times
}

/** Whether HEAD still has the latest commit that was made in this checkout. */
export async function holdsOwnCommit(git: Git): Promise<boolean> {
  const options = ['--walk-reflogs', '--grep-reflog=^commit:', '--max-count=1', '--format=%H']
  const [commit] = await readRecords(git, [...LOG, ...options, 'HEAD', '--'])
  return commit !== undefined && isAncestor(git, commit, 'HEAD')
}

/** A move of HEAD that brought in other commits. Times are in epoch milliseconds. */
export interface Arrival {
  from: string
  to: string
  /** The commit that was merged, or rebased onto. */
  theirs: string
  /** The earliest time at which the merge or the rebase may have begun. */
  since: number
  at: number
  /** The commits were made in this checkout, or on a branch that Coppice named. */
  isOwn: boolean
}

/** The last is how Coppice moves a worktree to a finished merge. */
const ARRIVING = /^(merge |pull[^(]*: |commit \(merge\)|reset: moving to [\da-f]{40,}$)/

/** The pulls, merges and rebases in HEAD's reflog since a time, oldest first. */
export async function listArrivals(git: Git, since: number, ownPrefix: string): Promise<Arrival[]> {
  const options = [
    '--walk-reflogs',
    '--date=unix',
    '--format=%H %P|%gd %gs',
    `--max-count=${MAX_TIMED_COMMITS}`,
  ]
  const arrivals: Arrival[] = []
  const committed = new Set<string>()
  let previous = { to: '', at: 0 }
  let rebase = { from: '', theirs: '', since: 0 }
  for (const record of (await readRecords(git, [...LOG, ...options, 'HEAD', '--'])).reverse()) {
    const [, to = '', parents = '', seconds, subject = ''] =
      /^(\w+) ([^|]*)\|\S*\{(\d+)\} (.*)/.exec(record) ?? []
    const at = Number(seconds) * 1000
    const [first, second = to] = parents.split(' ')
    const step = /^(?:rebase|pull)[^:]* \((start|finish)\)/.exec(subject)?.[1]
    if (step === 'start') rebase = { from: previous.to, theirs: to, since: at }
    const merge = {
      from: previous.to,
      theirs: first === previous.to ? second : to,
      // A merge that stops at conflicts leaves no line until it is committed.
      since: subject.startsWith('commit') ? previous.at : at,
    }
    const move = step === 'finish' ? rebase : ARRIVING.test(subject) && merge
    if (move && move.from && move.from !== to && at >= since) {
      const isOwn = committed.has(move.theirs) || subject.includes(ownPrefix)
      arrivals.push({ ...move, to, at, isOwn })
    }
    if (subject.startsWith('commit')) committed.add(to)
    previous = { to, at }
  }
  return arrivals
}

/** Whether the branch, or one that is being merged into it, ever had the submodule at this commit. */
export async function hasPointedAt(git: Git, submodule: string, commit: string): Promise<boolean> {
  const tips = (await findId(git, 'MERGE_HEAD')) ? ['HEAD', 'MERGE_HEAD'] : ['HEAD']
  const search = [...LOG, '-1', '--format=%H', '--full-history', '--ignore-submodules=none']
  const where = [`--find-object=${commit}`, ...tips, '--', `:(literal)${submodule}`]
  return (await readLine(git, [...search, ...where])) !== ''
}

/** The commits of the stashes made since a time, in epoch milliseconds. */
export async function listStashesSince(git: Git, since: number): Promise<string[]> {
  const output = await readText(git, ['stash', 'list', '--format=%H %ct'])
  return [...output.matchAll(/^(\w+) (\d+)$/gm)].flatMap(([, commit = '', seconds]) =>
    Number(seconds) >= Math.floor(since / 1000) ? commit : [],
  )
}

/** Relative to the top, untracked files included. */
export function listStashedFiles(git: Git, stash: string): Promise<string[]> {
  const options = ['--name-only', '-z', '--no-renames', '--include-untracked']
  return readRecords(git, ['stash', 'show', ...options, stash])
}
