import { latest } from '../history/queries'
import { Locks } from '../system/fs/locks'
import type { Jobs } from '../workspace/jobs/jobs'
import type { Recorder } from './recorder'

/** Logs how each background job ended, so that its line in the conversation does not say "running" for ever. */
export class JobEndings {
  readonly #jobs: Jobs
  readonly #recorder: Recorder
  readonly #logging = new Locks()
  readonly #settled = new Set<string>()

  constructor(jobs: Jobs, recorder: Recorder) {
    this.#jobs = jobs
    this.#recorder = recorder
  }

  /** A job that ends before its call's result is logged waits for the next time. */
  log(): Promise<void> {
    return this.#logging.hold(['jobs'], async () => {
      for (const { id, status, exitCode, startedAt } of this.#jobs.list()) {
        if (status === 'running' || this.#settled.has(id)) continue
        const started = latest(
          this.#recorder.log.entries,
          'result',
          ({ details }) => details?.kind === 'command' && details.jobId === id,
        )
        if (started?.details?.kind !== 'command') continue
        // A command that only left children behind has its exit code in its result already.
        if (started.details.ended === 'background') {
          await this.#recorder.record({
            type: 'job-end',
            callId: started.callId,
            ended: status === 'stopped' ? 'stopped' : 'exit',
            exitCode,
            durationMs: Date.now() - startedAt,
            output: this.#jobs.latestOutput(id),
          })
        }
        this.#settled.add(id)
      }
    })
  }
}
