import { z } from 'zod'
import type { CheckRun } from '#contract/verdict'
import { readInterruption } from '../agent/loop'
import { watchChecks } from '../checks/status/recording'
import type { CarriedState } from '../permissions/effects'
import { shownPath } from '../system/fs/paths'
import { waitFor } from '../system/waiting'
import type { Environment } from '../system/shell/variables'
import type { Job } from '../workspace/jobs/job'
import type { Jobs } from '../workspace/jobs/jobs'
import type { Carried } from '../workspace/jobs/shell-state'
import type { Clearance } from './pipeline/clearance'
import {
  describeExit,
  extractOutput,
  hasFailed,
  jobCalls,
  jobResult,
  MAX_WAIT_MS,
  readOutput,
  report,
} from './shared/job-report'
import { explainDoubleCd, findStart, followFolder, type Start } from './shared/shell-folder'
import type { PreparedCall, Tool, ToolContext, ToolOutput } from './pipeline/tool'

const DEFAULT_TIMEOUT_MS = 120_000
/** Long enough for a typing error or a port in use to be in the result. */
const BACKGROUND_START_MS = 1000
/** A command that ended while the app was suspended is noticed only after the timer. */
const LATE_EXIT_MS = 200
const END_OF_INPUT = '<EOF>'
/** Long enough for a prompt's next question to be in the result. */
const ANSWER_MS = 1000
const ASK_TO_LEAVE =
  'If the task needs that, call Bash again with dangerouslyDisableSandbox: true, which asks the user.'
const CANNOT_LEAVE =
  'Commands cannot leave the sandbox in this run. Work within it, or tell the user what it stopped.'

const input = z.object({
  command: z.string().min(1),
  description: z.string().optional().describe('What it does, in a few words'),
  cwd: z.string().optional().describe('Folder for this call only, from the project root'),
  timeout: z.number().positive().optional().describe('Milliseconds. Default 120000, at most 600000'),
  run_in_background: z.boolean().optional(),
  task_id: z
    .string()
    .optional()
    .describe(`Type command into this job as a line. ${END_OF_INPUT} ends its input`),
  dangerouslyDisableSandbox: z.boolean().optional().describe('Only after the sandbox has blocked it'),
})
type Input = z.infer<typeof input>

/** A result without the command's output. */
interface Ending extends Omit<ToolOutput, 'content'> {
  note: string
}

export const bashTool: Tool<Input> = {
  name: 'Bash',
  description: `Runs a shell command and gives its output and exit code. The folder, exported variables and an activated environment carry over to the next call. Long output keeps its failures and its end, and is saved to a file, so there is no need for \`tail\`. To learn whether a check failed before your changes, use CheckBaseline, never \`git stash\`.

Start servers, watchers and long builds with \`run_in_background\`. A command that outlasts its timeout also goes on as a job. To wait for a job, say that you are waiting and end your reply: you are woken when it ends. Stop a job with TaskStop, never by name (\`pkill node\`), which also ends the user's programs.

There is no terminal and no input, so give answers as flags (\`npm init -y\`, \`git commit -m "…"\`). Only a job started in the background can be sent input, with \`task_id\`.

Commands may run in a sandbox that lets them write only to the workspace and the session's scratch space (\`/tmp\`, \`$TMPDIR\`). Git works there, with stash, rebase, fetch and push. Coppice itself asks about a new network host, so no flag is needed. The result says when the sandbox has blocked something.

For files, prefer the file tools to \`cat\`, \`sed -i\`, \`echo >\`, \`find\` and \`grep\`: the user sees each edit as a diff.`,
  input,
  hookResponse: ({ text }) => ({ stdout: extractOutput(text), stderr: '', interrupted: false }),
  async prepare(call, context) {
    const { root, files, jobs } = context.workspace
    const { command } = call
    if (call.task_id) return prepareInput(call.task_id, command, context)
    const start = call.cwd
      ? { cwd: await files.resolve(call.cwd) }
      : await findStart(command, root, jobs.shell)
    const { cwd } = start
    await jobs.check(command, cwd)
    const { carried } = jobs.shell
    const state = await describeState(command, jobs)
    return {
      effects: [{ kind: 'command', command, cwd, leavesSandbox: call.dangerouslyDisableSandbox, state }],
      proposal: {
        kind: 'command',
        command,
        cwd: shownPath(root, cwd),
        background: call.run_in_background ?? false,
        description: call.description,
      },
      run: (clearance) => run(call, start, carried, clearance, context),
    }
  },
}

/** `undefined` if the shell holds no state that matters to the rules. */
export async function describeState(command: string, jobs: Jobs): Promise<CarriedState | undefined> {
  const { carried, originalSearchPath } = jobs.shell
  const { variables, functions } = carried
  if (variables.size + functions.size === 0 && !(await jobs.callsUserFunction(command))) return undefined
  return { variables, functions: [...functions.keys()], originalSearchPath }
}

function timeLimit(asked: number | undefined, environment: Environment): number {
  const read = (name: string): number | undefined =>
    /^[1-9]\d*$/.test(environment[name]?.trim() ?? '') ? Number(environment[name]) : undefined
  const usual = read('BASH_DEFAULT_TIMEOUT_MS')
  const longest = read('BASH_MAX_TIMEOUT_MS') ?? MAX_WAIT_MS
  return Math.min(asked ?? usual ?? DEFAULT_TIMEOUT_MS, Math.max(longest, usual ?? 0))
}

async function run(
  call: Input,
  { cwd, note: startNote }: Start,
  carried: Carried,
  { sandbox, variables, withholds, gitVariables, shell, folders = [] }: Clearance,
  context: ToolContext,
): Promise<ToolOutput> {
  const { root, files, jobs } = context.workspace
  await files.confirm(call.cwd || cwd, cwd)
  const { signal } = context
  const environment = { ...(await jobs.environment()), ...variables }
  const scratch = sandbox?.confinement ? environment.TMPDIR : undefined
  const checks = await watchChecks({ command: call.command, root, cwd, jobs, scratch, signal })
  if (signal.aborted) return { status: 'cancelled', content: 'The command was not started.' }

  const isBackground = call.run_in_background ?? false
  const limitMs = timeLimit(call.timeout, environment)
  const started = await jobs.start(call.command, cwd, {
    confinement: sandbox?.confinement,
    variables: { ...variables, ...gitVariables?.(call.command) },
    takesInput: isBackground,
    checks,
    folders,
    state: {
      carried,
      grant: shell ?? { pinned: [] },
      leavesSandbox: sandbox !== undefined && !sandbox.confinement,
      withholds,
      reports: !isBackground,
    },
  })
  const { job, fallbackFolder } = started
  job.output.watch((output) => context.showOutput(output))
  const { note, ...ending } = await follow(job, isBackground ? null : limitMs, context)
  job.output.watch(null)

  const hasExited = ending.details?.kind === 'command' && ending.details.ended === 'exit'
  const state = hasExited && !fallbackFolder ? await started.report : null
  const isKept = !state || jobs.shell.keep(state)
  const folderNote = await followFolder(jobs.shell, state, { root, folders })
  const output = await readOutput(job)
  // After `cd app; ls` the exit code is that of `ls`, so an error message from `cd` counts as failure too.
  const failed = ending.status === 'error' || /\bcd: /.test(output)
  const block = job.explainBlock(output, ending.status === 'error' || (hasExited && hasFailed(job)))
  const content = report(
    output.trim() ? output : '(no output)',
    note,
    block && `${block} ${sandbox?.canLeave ? ASK_TO_LEAVE : CANNOT_LEAVE}`,
    job.takeNotes(),
    fallbackFolder &&
      `The project folder ${root} no longer exists, so this ran in an empty temporary folder, ${fallbackFolder}. Tell the user, unless you removed it on purpose.`,
    failed && call.cwd ? explainDoubleCd(call.command, root, cwd) : null,
    failed ? explainWithheld(output, environment, withholds) : null,
    isKept ? null : 'The variables and functions that this command set are too large to carry over.',
    startNote ?? null,
    folderNote,
  )
  if (!sandbox || ending.details?.kind !== 'command') return { ...ending, content }
  const where = !sandbox.confinement ? 'outside' : block ? 'blocked' : 'inside'
  return { ...ending, details: { ...ending.details, sandbox: where }, content }
}

function explainWithheld(
  output: string,
  environment: Environment,
  withholds: Clearance['withholds'],
): string | null {
  const names = Object.entries(environment).flatMap(([name, value]) =>
    output.includes(name) && withholds?.(name, value) ? name : [],
  )
  if (names.length === 0) return null
  return `The command did not get ${names.join(', ')}. Secret variables go only to a command that the user or a rule has approved, and never where the settings deny them.`
}

/** `limitMs` is `null` for a command that was started in the background. */
async function follow(job: Job, limitMs: number | null, { signal, workspace }: ToolContext): Promise<Ending> {
  const { jobs } = workspace
  let outcome =
    limitMs === null
      ? await waitFor(job.finished, BACKGROUND_START_MS, signal)
      : await waitFor(job.returned, limitMs, signal)
  if (outcome === 'timeout' && limitMs !== null) outcome = await waitFor(job.returned, LATE_EXIT_MS, signal)

  if (outcome === 'aborted' && readInterruption(signal) === 'stop') await job.stop()
  if (job.status === 'stopped') {
    return {
      status: 'cancelled',
      note: 'The user stopped the command before it finished.',
      details: { kind: 'command', ended: 'stopped', exitCode: null, ...(await readChecks(job)) },
    }
  }
  if (job.status === 'exited') return exited(job)
  const inBackground = async (reason: string): Promise<Ending> => {
    jobs.moveToBackground(job)
    return {
      note: `${reason} as job ${job.id}.\n${jobCalls(job)}`,
      details: {
        kind: 'command',
        ended: 'background',
        exitCode: null,
        jobId: job.id,
        ...(await readChecks(job)),
      },
    }
  }
  if (limitMs === null) return inBackground('The command is running in the background')
  if (job.exit) {
    await job.returned
    return leftChildren(job, jobs)
  }
  if (outcome === 'aborted')
    return inBackground('The user sent a message, so the command continues in the background')
  return inBackground(`The command is still running after ${limitMs} ms, so it continues in the background`)
}

/** For a job that still runs, the runs so far. */
async function readChecks(job: Job): Promise<{ checks?: CheckRun[] }> {
  const checks = job.checks ?? (await job.origin.checks?.read(job))
  return checks ? { checks: job.checks ?? checks } : {}
}

async function exited(job: Job, jobId?: string): Promise<Ending> {
  const exitCode = job.exit?.code ?? null
  const found = await readChecks(job)
  return {
    ...(exitCode !== 0 && { status: 'error' }),
    note: describeExit(job, found.checks),
    details: { kind: 'command', ended: 'exit', exitCode, ...(jobId && { jobId }), ...found },
  }
}

async function leftChildren(job: Job, jobs: Jobs): Promise<Ending> {
  if (job.status !== 'running') return exited(job)
  jobs.moveToBackground(job)
  const ending = await exited(job, job.id)
  return { ...ending, note: `${ending.note} It left processes running, as job ${job.id}.\n${jobCalls(job)}` }
}

/** Types a line into a background job. The job may be a shell, so the line is decided as a command is. */
function prepareInput(id: string, text: string, { workspace, signal }: ToolContext): PreparedCall {
  const { root, jobs } = workspace
  const job = jobs.get(id)
  job.checkInput()
  const { cwd, leftSandbox } = job.origin
  const isEnd = text === END_OF_INPUT
  return {
    effects: isEnd
      ? []
      : [{ kind: 'command', command: text, cwd, leavesSandbox: leftSandbox, inputTo: job.command }],
    proposal: { kind: 'command', command: text, cwd: shownPath(root, cwd), background: false },
    async run() {
      // Only whole lines are sent, so that a forbidden command cannot come in harmless pieces.
      job.send(isEnd ? null : text.replace(/\n?$/, '\n'))
      await waitFor(job.finished, ANSWER_MS, signal)
      return jobResult(job, jobs)
    },
  }
}
