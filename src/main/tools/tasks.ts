import { z } from 'zod'
import { waitFor } from '../system/waiting'
import { describeJob, explainSandboxBlock, jobResult, MAX_WAIT_MS, report } from './shared/job-report'
import type { Tool } from './pipeline/tool'

const DEFAULT_WAIT_MS = 30_000

const stopInput = z.object({ task_id: z.string().min(1).describe('The job id that Bash gave') })
const input = stopInput.extend({
  block: z.boolean().optional().describe('Wait for the job to finish. Default false'),
  timeout: z
    .number()
    .nonnegative()
    .optional()
    .describe('Longest wait in milliseconds. Default 30000, at most 600000'),
})

export const taskOutputTool: Tool<z.infer<typeof input>> = {
  name: 'TaskOutput',
  description: `Gives a background job's status and its output since the last read. Set \`block\` to wait for a job that will finish, such as a build. Leave it out for a server, which never does.`,
  input,
  readOnly: true,
  deferred: true,
  prepare: ({ task_id, block, timeout = DEFAULT_WAIT_MS }, context) => ({
    effects: [],
    async run() {
      const { jobs } = context.workspace
      const job = jobs.get(task_id)
      if (block) {
        job.output.watch((output) => context.showOutput(output))
        await waitFor(job.finished, Math.min(timeout, MAX_WAIT_MS), context.signal)
        job.output.watch(null)
      }
      return jobResult(job, jobs)
    },
  }),
}

export const taskStopTool: Tool<z.infer<typeof stopInput>> = {
  name: 'TaskStop',
  description: `Stops a background job with every process that it started, and gives its last output.`,
  input: stopInput,
  deferred: true,
  prepare: ({ task_id }, { workspace: { jobs } }) => ({
    effects: [],
    async run() {
      const job = jobs.get(task_id)
      jobs.markReported(job)
      await job.stop()
      const output = await job.output.read()
      return {
        content: report(output, describeJob(job), explainSandboxBlock(job, output)),
        details: { kind: 'job', jobId: job.id, command: job.command },
      }
    },
  }),
}
