import { guessChecks } from '#contract/checks-in-text'
import type { CheckRun } from '#contract/verdict'
import { outputKind } from '../../workspace/jobs/command-kinds'
import type { Job } from '../../workspace/jobs/job'
import type { Jobs } from '../../workspace/jobs/jobs'
import { REPLACEMENT } from '../../workspace/text/text'
import type { ToolOutput } from '../pipeline/tool'
import { exampleCall } from '../tool-search'

export const MAX_WAIT_MS = 600_000

const UNDECODED =
  `${REPLACEMENT} stands for output that is not UTF-8 and could not be decoded. To try an encoding such as "gbk", ` +
  'send the output to a file and Read it with encoding set. The user can set files.encoding in the settings, ' +
  'which output uses too.'

function describeCheck({ command, cwd, outcome, exitCode, stale, isFlaky, ranNoTests }: CheckRun): string {
  const name = `The check \`${command}\`${cwd && ` in ${cwd}`}`
  if (outcome === 'unknown') {
    const cause =
      exitCode === null ? 'it was cut short or could not be followed' : `it ended with exit code ${exitCode}`
    return `${name} has no result: ${cause}.${exitCode === null ? ' To know, run it by itself.' : ''}`
  }
  return [
    outcome === 'failed' ? `${name} failed with exit code ${exitCode}.` : `${name} passed.`,
    ranNoTests && 'It ran no tests.',
    isFlaky && 'It also passed on the same files, so it is flaky.',
    stale && 'Files changed after it started.',
  ]
    .filter(Boolean)
    .join(' ')
}

/** What a line's exit code does not say about its checks. */
export function describeChecks(
  command: string,
  exitCode: number | null,
  checks: readonly CheckRun[] = [],
): string[] {
  const [only, other] = checks
  const isPlain = only && !other && only.exitCode === exitCode && !only.stale && !only.ranNoTests
  const [guessed] = isPlain ? guessChecks(command) : []
  return guessed && !guessed.isHidden && (exitCode === 0 || !guessed.isShared)
    ? []
    : checks.map(describeCheck)
}

export function describeExit({ command, exit }: Job, checks: readonly CheckRun[] | undefined): string {
  const code = exit?.code ?? null
  const notes = describeChecks(command, code, checks)
  // "Exit code 0" would read as a pass.
  if (code === 0 && checks?.some(({ outcome }) => outcome === 'failed'))
    return [...notes, 'The line as a whole returned 0.'].join(' ')
  return [
    exit?.signal ? `Ended by signal ${exit.signal}.` : `Exit code ${code ?? 'unknown'}.`,
    ...notes,
  ].join(' ')
}

export function describeJob(job: Job): string {
  switch (job.status) {
    case 'running':
      return job.exit
        ? `Job ${job.id} is running: its shell has returned, and processes that it started live on.`
        : `Job ${job.id} is running.`
    case 'exited':
      return `Job ${job.id} has finished. ${describeExit(job, job.checks)}`
    case 'stopped':
      return `Job ${job.id} was stopped.`
  }
}

/** Whether the command, or a check whose status it hides, has failed. */
export function hasFailed({ exit, checks = [] }: Job): boolean {
  return (exit !== null && exit.code !== 0) || checks.some(({ outcome }) => outcome === 'failed')
}

/** Explains what the sandbox seems to have blocked, judging by the job's latest output. */
export function explainSandboxBlock(job: Job, output: string): string | null {
  return job.explainBlock(output, job.status === 'exited' && hasFailed(job))
}

/** A job's output since the last read, cut to what the model needs. */
export async function readOutput({ command, exit, output }: Job): Promise<string> {
  const text = await output.read(outputKind(command, exit !== null && exit.code !== 0))
  return text.includes(REPLACEMENT) ? report(text, UNDECODED) : text
}

export async function jobResult(job: Job, jobs: Jobs): Promise<ToolOutput> {
  // The status is taken first, so that "finished" never comes with output still unread.
  const status = describeJob(job)
  if (job.status !== 'running') jobs.markReported(job)
  const output = await readOutput(job)
  return {
    content: report(output || '(no new output)', status, explainSandboxBlock(job, output), job.takeNotes()),
    details: { kind: 'job', jobId: job.id, command: job.command },
  }
}

/** The job tools are deferred, so the model has not seen their schemas. */
export function jobCalls({ id }: Job): string {
  const call = (name: string): string => exampleCall(name, { task_id: id })
  return [
    `Read new output: ${call('TaskOutput')} (set block to true in the input to wait for it to finish)`,
    `Stop it: ${call('TaskStop')}`,
  ].join('\n')
}

/** Output first and notes last, where they are read after even the longest output. */
export function report(output: string, ...notes: (string | null)[]): string {
  return [output.trimEnd(), ...notes].filter(Boolean).join('\n\n')
}

/** Extracts what a successful command printed from the report for the model. */
export function extractOutput(text: string): string {
  return text
    .replace(/\n\n(Exit code 0\.( The check .*)?|The check .* returned 0\.)(\n\nThe shell is .*)?$/, '')
    .replace(/^\(no output\)$/, '')
}
