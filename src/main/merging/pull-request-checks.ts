// Reads a pull request and its checks through gh. Whoever can push to the branch wrote much of that text.
import { stripVTControlCharacters } from 'node:util'
import { z } from 'zod'
import type { CommandOutput } from '#contract/commands'
import { CommandError } from '#contract/errors'
import { parseJson } from '#contract/json'
import type { GhProblem, PullRequestCheck } from '#contract/remotes'
import { gitEnvironment } from '../git/git'
import { currentCommit } from '../git/head'
import { withoutCredentials } from '../git/remotes'
import { errorCode } from '../system/errors'
import { runProgram } from '../system/process/run-program'
import type { MergingServices } from './merge-context'

const TIME_LIMIT_MS = 60_000
const EXIT_NEEDS_SIGN_IN = 4
const ALLOW_COLOURS = '--allow-escape-sequences'
const MAX_LINE_CHARACTERS = 400
const MAX_TAIL_CHARACTERS = 9000
const MAX_EARLIER_CHARACTERS = 3000

export interface GhContext {
  root: string
  services: MergingServices
  signal: AbortSignal
}

const GH_PROBLEMS = [
  ['none', /no (open )?pull requests found/],
  // This message also suggests a sign-in.
  ['not-github', /known GitHub host|no git remotes|none of the git remotes/],
  ['sign-in', /gh auth (login|refresh)|HTTP 401/],
] as const

/** Gives what gh printed, or else why it failed. */
async function runGh({ root, services, signal }: GhContext, args: string[]): Promise<string | GhProblem> {
  // The user's own settings could make gh colour its JSON.
  const plain = {
    NO_COLOR: '1',
    CLICOLOR_FORCE: '0',
    GH_FORCE_TTY: '',
    GH_NO_UPDATE_NOTIFIER: '1',
    GH_DEBUG: '',
  }
  const environment = { ...gitEnvironment(await services.environment()), ...plain }
  const launch = { file: 'gh', args, cwd: root, environment }
  const options = { limitMs: TIME_LIMIT_MS, signal, input: '' }
  const result = await runProgram(services.processes, launch, options).catch((error: unknown) => {
    if (errorCode(error) === 'ENOENT') return null
    throw error
  })
  if (!result) return { kind: 'no-gh', output: '' }
  if (result.ending === 'done' && result.code === 0) return result.output
  const output = services.secrets.conceal(withoutCredentials(result.errors)).trim().slice(-2000)
  const known = GH_PROBLEMS.find(([, pattern]) => pattern.test(output))?.[0]
  return { kind: known ?? (result.code === EXIT_NEEDS_SIGN_IN ? 'sign-in' : 'failed'), output }
}

const text = z.string().catch('')

/** A check run has a `name`, `status` and `conclusion`. A commit status has a `context` and `state`. */
const checkSchema = z.object({
  name: text,
  workflowName: text,
  status: text,
  conclusion: text,
  detailsUrl: text,
  startedAt: text,
  context: text,
  state: text,
  targetUrl: text,
})

const PULL_REQUEST_URL = /^(https?:\/\/([\w.:-]+)\/(\w[\w.-]*\/[\w.-]+))\/pull\/\d+$/

const pullRequestSchema = z.object({
  number: z.number(),
  title: text,
  url: z.string().regex(PULL_REQUEST_URL),
  state: text,
  isDraft: z.boolean().catch(false),
  headRefOid: text,
  statusCheckRollup: z.array(checkSchema).nullish(),
})

const ORDER: PullRequestCheck['state'][] = ['failed', 'pending', 'passed', 'skipped']

function toState(result: string): PullRequestCheck['state'] {
  if (result === 'SUCCESS') return 'passed'
  if (['SKIPPED', 'NEUTRAL'].includes(result)) return 'skipped'
  return ['', 'PENDING', 'EXPECTED', 'STALE'].includes(result) ? 'pending' : 'failed'
}

function toChecks({ url: own, statusCheckRollup }: z.infer<typeof pullRequestSchema>): PullRequestCheck[] {
  const runs = `${PULL_REQUEST_URL.exec(own)?.[1]}/actions/runs/`
  const byName = new Map<string, PullRequestCheck>()
  // A check that ran again is listed once for each run, and the latest counts. One that is queued has no time yet.
  const startTime = ({ startedAt }: { startedAt: string }): string =>
    /^[1-9]/.test(startedAt) ? startedAt : '9'
  const all = (statusCheckRollup ?? []).toSorted((one, other) =>
    startTime(one).localeCompare(startTime(other)),
  )
  for (const check of all) {
    const url = check.detailsUrl || check.targetUrl
    const name = [check.workflowName, check.name || check.context].filter(Boolean).join(' / ')
    byName.set(name, {
      name,
      state: toState(check.state || (check.status === 'COMPLETED' ? check.conclusion : '')),
      url: /^https?:\/\//.test(url) ? url : '',
      job: url.startsWith(runs) ? /\/jobs?\/(\d{1,20})(\?|$)/.exec(url)?.[1] : undefined,
    })
  }
  return [...byName.values()].sort(
    (one, other) =>
      ORDER.indexOf(one.state) - ORDER.indexOf(other.state) || one.name.localeCompare(other.name),
  )
}

export async function readPullRequest(context: GhContext): Promise<CommandOutput<'remote.pullRequest'>> {
  const answer = await runGh(context, ['pr', 'view', '--json', Object.keys(pullRequestSchema.shape).join()])
  if (typeof answer !== 'string') return answer
  const { data } = pullRequestSchema.safeParse(parseJson(answer))
  if (!data) return { kind: 'failed', output: 'gh printed something other than a pull request.' }
  const { number, title, url, state, isDraft, headRefOid } = data
  const head = await currentCommit(context.root)
  return {
    kind: 'found',
    number,
    title,
    url,
    state: state === 'MERGED' ? 'merged' : state === 'CLOSED' ? 'closed' : isDraft ? 'draft' : 'open',
    isOtherCommit: Boolean(head && headRefOid) && head !== headRefOid,
    checks: toChecks(data),
  }
}

/** The job's name, the step's name and the time, which gh and GitHub put before each line. */
const LINE_PREFIX = /^(?:[^\t]*\t[^\t]*\t)?\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?/
const LOOKS_LIKE_ERROR = /\b(errors?|fail(ed|ure|s)?|panic|exception|traceback|not ok)\b|[✗✖×]/i

/** How many of the lines, from the first on, fit in that many characters. */
function countFitting(lines: readonly string[], characters: number): number {
  let used = 0
  const over = lines.findIndex((line) => (used += line.length + 1) > characters)
  return over < 0 ? lines.length : over
}

/** Keeps the end of the failed step, and the first lines before it that look like errors. */
export function cutLog(log: string): string {
  const all = log
    .split(/\r\n|\r|\n/)
    // Newer versions of gh print an escape character as `^[`.
    .map((line) => stripVTControlCharacters(line.replaceAll('^[[', '\x1b[')).replace(LINE_PREFIX, ''))
    .map((line) => (line.length > MAX_LINE_CHARACTERS ? `${line.slice(0, MAX_LINE_CHARACTERS)}…` : line))
  // The job's clean-up follows its last error.
  const lines = all.slice(0, all.findLastIndex((line) => line.startsWith('##[error]')) + 1 || undefined)
  const start = lines.length - countFitting(lines.toReversed(), MAX_TAIL_CHARACTERS)
  if (start === 0) return lines.join('\n').trim()
  const errors = lines.slice(0, start).filter((line) => LOOKS_LIKE_ERROR.test(line))
  const earlier = errors.slice(0, countFitting(errors, MAX_EARLIER_CHARACTERS))
  const gap = `[${start - earlier.length} earlier lines are left out]`
  return [...earlier, gap, ...lines.slice(start)].join('\n').trim()
}

export async function readCheckLog(
  context: GhContext,
  pullRequestUrl: string,
  job: string,
): Promise<CommandOutput<'remote.checkLog'>> {
  const [, , host, repository] = PULL_REQUEST_URL.exec(pullRequestUrl) ?? []
  if (!host) throw new CommandError('bad-request', 'not the address of a pull request')
  let log = await runGh(context, [
    'run',
    'view',
    '--job',
    job,
    '--log-failed',
    '--repo',
    `${host}/${repository}`,
  ])
  // That gives nothing while other jobs still run, and older versions do not find the steps in today's archives.
  const wholeLog = ['api', '--hostname', host, `repos/${repository}/actions/jobs/${job}/logs`]
  if (typeof log !== 'string' || !log.trim()) log = await runGh(context, wholeLog)
  // Newer versions refuse a coloured log without this flag, which older ones do not know.
  if (typeof log !== 'string' && log.output.includes(ALLOW_COLOURS))
    log = await runGh(context, [...wholeLog, ALLOW_COLOURS])
  return typeof log === 'string' ? { kind: 'found', log: cutLog(context.services.secrets.conceal(log)) } : log
}
