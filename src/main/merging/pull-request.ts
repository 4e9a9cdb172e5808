import type { PullRequestDraft, PullRequestOutcome } from '#contract/merging'
import { commitsIn } from '../git/comparisons'
import { branchOf } from './checkout'
import { commitWork } from './commits'
import { planOf } from './plan'
import { runProgram } from './program'
import type { Run, Site } from './merge-context'

const MAX_LISTED_COMMITS = 30

export interface PullRequest {
  token: string
  message: string
  title: string
  body: string
}

/** Where git itself would push the branch, or else `origin`, or else the first. */
async function remoteOf({ git }: Site, branch: string): Promise<string | undefined> {
  const remotes = (await git(['remote'])).split('\n').filter(Boolean)
  const keys = [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`]
  const named = await Promise.all(keys.map(async (key) => (await git(['config', '--default=', key])).trim()))
  return [...named, 'origin', ...remotes].find((name) => remotes.includes(name))
}

export async function draftPullRequest(site: Site): Promise<PullRequestDraft> {
  const branch = (await branchOf(site))?.slice('refs/heads/'.length)
  if (!branch) return { lacks: 'branch' }
  const remote = await remoteOf(site, branch)
  if (!remote) return { lacks: 'remote' }
  const unwatched = { signal: AbortSignal.timeout(20_000), report: () => undefined }
  const gh = await runProgram(site, unwatched, 'push', { file: 'gh', args: ['--version'] }).catch(() => null)
  if (!gh?.passed) return { lacks: 'gh' }

  const commits = (await commitsIn(site.git, `refs/heads/${site.base}..HEAD`, MAX_LISTED_COMMITS)).reverse()
  const body = commits.length > 1 ? commits.map(({ subject }) => `- ${subject}`).join('\n') : ''
  return { lacks: null, remote, branch, title: commits[0]?.subject ?? '', body }
}

/** Commits what is uncommitted and pushes, never by force. */
export async function openPullRequest(
  site: Site,
  run: Run,
  request: PullRequest,
): Promise<PullRequestOutcome> {
  const [plan, draft] = await Promise.all([planOf(site), draftPullRequest(site)])
  if (plan.preview.token !== request.token || draft.lacks) return { kind: 'moved' }
  if (plan.preview.obstacles.update.some(({ kind }) => kind !== 'overwrite')) return { kind: 'blocked' }
  const head = await commitWork(site, run, plan, request.message)
  if (typeof head !== 'string') return head

  const ref = `refs/heads/${draft.branch}`
  const push = ['push', '--set-upstream', '--', draft.remote, `${ref}:${ref}`]
  const pushed = await runProgram(site, run, 'push', { file: 'git', args: push })
  if (!pushed.passed) return { kind: run.signal.aborted ? 'stopped' : 'push-failed', output: pushed.output }

  const fields = { base: site.base, head: draft.branch, title: request.title.trim(), body: request.body }
  const args = ['pr', 'create', ...Object.entries(fields).map(([name, value]) => `--${name}=${value}`)]
  const { passed, output } = await runProgram(site, run, 'push', { file: 'gh', args })
  const url = output.match(/^https?:\/\/\S+\/pull\/\d+$/gm)?.at(-1)
  // Where the branch has one already, gh fails and names it, and the push has brought it up to date.
  if (url && (passed || output.includes('already exists'))) return { kind: 'opened', url }
  return { kind: run.signal.aborted ? 'stopped' : 'gh-failed', output }
}
