import { z } from 'zod'
import { explainSandboxBlock, describeJob, report } from './shared/job-report'
import type { Tool } from './pipeline/tool'

const input = z.object({ task_id: z.string().min(1).describe('The job id that Bash gave') })

export const taskStopTool: Tool<z.infer<typeof input>> = {
  name: 'TaskStop',
  description: `Stops a background job with every process that it started, and gives its last output.`,
  input,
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
