import type { CommandInput } from '#contract/commands'
import type { PullRequestDraft, PullRequestOutcome } from '#contract/merging'
import { listCommits } from '../git/log'
import { readBranchName } from '../git/refs'
import { findPushRemote, pushBranch } from '../git/remotes'
import { hasPassed, type MergeContext, type MergeRun, startAsStep } from './merge-context'
import { planMerge } from './plan'
import { commitWork } from './uncommitted-work'

const MAX_LISTED_COMMITS = 30

export async function draftPullRequest(context: MergeContext): Promise<PullRequestDraft> {
  const branch = await readBranchName(context.git)
  if (!branch) return { lacks: 'branch' }
  const remote = await findPushRemote(context.git, branch)
  if (!remote) return { lacks: 'remote' }
  const start = startAsStep(context, { signal: AbortSignal.timeout(20_000), report: () => undefined }, 'push')
  // Starting fails where gh is not installed.
  const gh = await start({ file: 'gh', args: ['--version'] }).catch(() => null)
  if (!gh || !hasPassed(gh)) return { lacks: 'gh' }

  const range = `refs/heads/${context.base}..HEAD`
  const commits = (await listCommits(context.git, range, MAX_LISTED_COMMITS)).reverse()
  const body = commits.length > 1 ? commits.map(({ subject }) => `- ${subject}`).join('\n') : ''
  return {
    lacks: null,
    remote,
    branch,
    title: commits[0]?.subject ?? '',
    body,
    verdict: await context.describeVerdict(),
  }
}

/** Commits what is uncommitted and pushes, never by force. */
export async function openPullRequest(
  context: MergeContext,
  run: MergeRun,
  request: Omit<CommandInput<'merge.openPullRequest'>, 'root'>,
): Promise<PullRequestOutcome> {
  const [plan, draft] = await Promise.all([planMerge(context), draftPullRequest(context)])
  if (plan.preview.token !== request.token || draft.lacks) return { kind: 'moved' }
  if (plan.preview.obstacles.update.some(({ kind }) => kind !== 'overwrite')) return { kind: 'blocked' }
  const head = await commitWork(context, run, plan, request.message)
  if (typeof head !== 'string') return head

  // The commit's hooks may have changed files.
  const verdict = request.omitsVerdict ? '' : await context.describeVerdict()
  const body = verdict ? `${request.body.trimEnd()}\n\n${verdict}`.trimStart() : request.body

  const start = startAsStep(context, run, 'push')
  const pushed = await pushBranch(context.git, draft.remote, draft.branch, start)
  if (!hasPassed(pushed))
    return { kind: run.signal.aborted ? 'stopped' : 'push-failed', output: pushed.output }

  const fields = { base: context.base, head: draft.branch, title: request.title.trim(), body }
  const args = ['pr', 'create', ...Object.entries(fields).map(([name, value]) => `--${name}=${value}`)]
  const created = await start({ file: 'gh', args })
  const { output } = created
  const url = output.match(/^https?:\/\/\S+\/pull\/\d+$/gm)?.at(-1)
  // Where the branch has one already, gh fails and names it, and the push has brought it up to date.
  if (url && (hasPassed(created) || output.includes('already exists'))) return { kind: 'opened', url }
  return { kind: run.signal.aborted ? 'stopped' : 'gh-failed', output }
}
