import path from 'node:path'
import { z } from 'zod'
import description from '#resources/prompts/tools/Bash.md?raw'
import { interruptionOf } from '../agent/interruption'
import { shownPath } from '../system/paths'
import { waitFor } from '../system/waiting'
import type { Job } from '../workspace/job'
import type { Jobs } from '../workspace/jobs'
import type { Clearance } from './clearance'
import { describeExit, jobCalls, MAX_WAIT_MS, report } from './job-report'
import type { Tool, ToolContext, ToolOutput } from './tool'

const DEFAULT_TIMEOUT_MS = 120_000
/** Long enough for a typing error or a port in use to be in the result. */
const BACKGROUND_START_MS = 1000
const LEADING_CD = /^\s*cd\s+(?:"([^"]+)"|'([^']+)'|([^\s;&|]+))/
const ASK_TO_LEAVE =
  'If the task needs that, call Bash again with dangerouslyDisableSandbox: true, which asks the user.'
const CANNOT_LEAVE =
  'Commands cannot leave the sandbox in this run. Work within it, or tell the user what it stopped.'

const input = z.object({
  command: z.string().min(1),
  description: z.string().optional().describe('What it does, in a few words'),
  cwd: z.string().optional().describe('Folder to run in. Default: the project root'),
  timeout: z.number().positive().optional().describe('Milliseconds. Default 120000, at most 600000'),
  run_in_background: z.boolean().optional(),
  dangerouslyDisableSandbox: z.boolean().optional().describe('Only after the sandbox has blocked it'),
})
type Input = z.infer<typeof input>

/** A result that has yet to be given the command's output. */
interface Ending extends Omit<ToolOutput, 'content'> {
  note: string
}

export const bashTool: Tool<Input> = {
  name: 'Bash',
  description,
  input,
  async prepare(call, context) {
    const { root, files, jobs } = context.workspace
    const { command } = call
    const cwd = call.cwd ? await files.resolve(call.cwd) : root
    await jobs.check(command, cwd)
    return {
      effects: [{ kind: 'command', command, cwd, leavesSandbox: call.dangerouslyDisableSandbox }],
      proposal: {
        kind: 'command',
        command,
        cwd: shownPath(root, cwd),
        background: call.run_in_background ?? false,
        description: call.description,
      },
      getReady: ({ sandbox }) => sandbox?.confinement && jobs.getReady(command, sandbox.confinement),
      run: (clearance) => run(call, cwd, clearance, context),
    }
  },
}

async function run(
  call: Input,
  cwd: string,
  { sandbox, variables }: Clearance,
  context: ToolContext,
): Promise<ToolOutput> {
  const { root, files, jobs } = context.workspace
  await files.confirm(call.cwd || root, cwd)
  if (context.signal.aborted) return { status: 'cancelled', content: 'The command was not started.' }

  const started = await jobs.start(call.command, cwd, { confinement: sandbox?.confinement, variables })
  const { job, standIn } = started
  job.output.watch((output) => context.showOutput(output))
  const { note, ...ending } = await follow(job, call, context)
  job.output.watch(null)

  const output = await job.output.read()
  // After `cd app; ls` the exit code is that of `ls`, so the shell's complaint counts as failure too.
  const failed = ending.status === 'error' || /\bcd: /.test(output)
  const block = started.explainBlock(output, ending.status === 'error')
  const content = report(
    output.trim() ? output : '(no output)',
    note,
    block && `${block} ${sandbox?.canLeave ? ASK_TO_LEAVE : CANNOT_LEAVE}`,
    standIn &&
      `The project folder ${root} no longer exists, so this ran in an empty temporary folder, ${standIn}. Tell the user, unless you removed it on purpose.`,
    failed && call.cwd ? explainDoubleCd(call.command, root, cwd) : null,
  )
  if (!sandbox || ending.details?.kind !== 'command') return { ...ending, content }
  const where = !sandbox.confinement ? 'outside' : block ? 'blocked' : 'inside'
  return { ...ending, details: { ...ending.details, sandbox: where }, content }
}

async function follow(job: Job, call: Input, { signal, workspace }: ToolContext): Promise<Ending> {
  const { jobs } = workspace
  const timeout = Math.min(call.timeout ?? DEFAULT_TIMEOUT_MS, MAX_WAIT_MS)
  const outcome = call.run_in_background
    ? await waitFor(job.finished, BACKGROUND_START_MS, signal)
    : await waitFor(job.returned, timeout, signal)

  if (outcome === 'aborted' && interruptionOf(signal) === 'stop') await job.stop()
  if (job.status === 'stopped') {
    return {
      status: 'cancelled',
      note: 'The user stopped the command before it finished.',
      details: { kind: 'command', ended: 'stopped', exitCode: null },
    }
  }
  if (job.status === 'exited') return exited(job)
  if (call.run_in_background) return inBackground(job, jobs, 'The command is running in the background')
  if (job.exit) {
    await job.returned
    return leftChildren(job, jobs)
  }
  if (outcome === 'aborted') {
    return inBackground(job, jobs, 'The user sent a message, so the command goes on in the background')
  }

  await job.stop()
  return {
    status: 'error',
    note: `Timed out after ${timeout} ms, so the command and its children were ended. Give slow work a longer timeout (at most ${MAX_WAIT_MS} ms), and start servers and watchers with run_in_background.`,
    details: { kind: 'command', ended: 'timeout', exitCode: null },
  }
}

function exited({ exit }: Job, jobId?: string): Ending {
  const exitCode = exit?.code ?? null
  return {
    ...(exitCode !== 0 && { status: 'error' }),
    note: describeExit(exit),
    details: { kind: 'command', ended: 'exit', exitCode, ...(jobId && { jobId }) },
  }
}

function leftChildren(job: Job, jobs: Jobs): Ending {
  if (job.status !== 'running') return exited(job)
  jobs.moveToBackground(job)
  const ending = exited(job, job.id)
  return { ...ending, note: `${ending.note} It left processes running, as job ${job.id}.\n${jobCalls(job)}` }
}

function inBackground(job: Job, jobs: Jobs, reason: string): Ending {
  jobs.moveToBackground(job)
  return {
    note: `${reason} as job ${job.id}.\n${jobCalls(job)}`,
    details: { kind: 'command', ended: 'background', exitCode: null, jobId: job.id },
  }
}

function explainDoubleCd(command: string, root: string, cwd: string): string | null {
  const [, doubleQuoted, singleQuoted, bare] = LEADING_CD.exec(command) ?? []
  const target = doubleQuoted ?? singleQuoted ?? bare
  if (!target || path.resolve(cwd, target) === cwd) return null
  if (path.resolve(root, target) !== cwd && path.resolve(cwd, '..', target) !== cwd) return null
  return `With cwd, the command had already started in ${shownPath(root, cwd)}, so its cd looked for that folder inside itself. Pass cwd or use cd, never both.`
}
