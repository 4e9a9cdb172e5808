import { shownPath } from '../../system/fs/paths'
import { waitFor } from '../../system/waiting'
import { jobResult } from './job-report'
import type { PreparedCall, ToolContext } from '../pipeline/tool'

export const END_OF_INPUT = '<EOF>'
/** Long enough for a prompt's next question to be in the result. */
const ANSWER_MS = 1000

/** Types a line into a background job. The job may be a shell, so the line is decided as a command is. */
export function prepareInput(id: string, text: string, { workspace, signal }: ToolContext): PreparedCall {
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
