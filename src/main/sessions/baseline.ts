import path from 'node:path'
import type { Baseline, BaselineProgress } from '#contract/baseline'
import { MAX_COMMAND_CHARACTERS } from '#contract/checks-in-text'
import type { CommandInput } from '#contract/commands'
import { CommandError } from '#contract/errors'
import { type BaselineParts, findBaseline } from '../checks/baseline/baseline'
import { unchecked } from '../checks/scratch/trial'
import { latest } from '../history/queries'
import type { ShellState } from '../workspace/jobs/shell-state'
import type { SessionBase, SessionProject, SessionServices } from './dependencies'

type Question = Omit<CommandInput<'baseline.run'>, 'root' | 'sessionId'>

interface BaselinesOptions extends SessionBase {
  project: Pick<SessionProject, 'root' | 'git' | 'scratchRuns' | 'settings'>
  services: Pick<SessionServices, 'blobs' | 'emit'>
  shell: Pick<ShellState, 'carried'>
}

/** Answers the user's "Was it already failing?", beside any turn and one at a time. */
export class Baselines {
  readonly parts: BaselineParts
  #latest: { stopping: AbortController; ended: Promise<unknown> } | undefined

  constructor(private readonly options: BaselinesOptions) {
    const { project, services, recorder } = options
    this.parts = { project, blobs: services.blobs, entries: () => recorder.log.entries }
  }

  /** `null` if it was stopped. */
  run(question: Question): Promise<Baseline | null> {
    const stopping = new AbortController()
    const answer = this.stop().then(() => this.#run(question, stopping.signal))
    this.#latest = { stopping, ended: Promise.allSettled([answer]) }
    return answer
  }

  async stop(): Promise<void> {
    this.#latest?.stopping.abort()
    await this.#latest?.ended
  }

  async #run({ command, cwd = '', turn }: Question, signal: AbortSignal): Promise<Baseline | null> {
    const { project, services, recorder, shell } = this.options
    const { log } = recorder
    await recorder.lock()
    if (turn && !log.entries.some(({ id, type }) => type === 'user' && id === turn))
      throw new CommandError('bad-request', `The session has no message ${turn}`)
    const show = (progress: BaselineProgress | null): void =>
      services.emit({ type: 'baseline-progress', sessionId: log.header.id, command, progress })
    const required = latest(log.path, 'required-checks')?.commands ?? []
    const isConfirmed = [...project.settings.checks, ...required].includes(command)
    // The agent's own check may rely on its shell, such as on an activated Python environment.
    const carried = isConfirmed ? undefined : shell.carried
    const request = { command, cwd: path.resolve(project.root, cwd), turn, signal, carried, onProgress: show }
    try {
      const baseline: Baseline =
        !isConfirmed && command.length === MAX_COMMAND_CHARACTERS
          ? {
              command,
              finding: 'unchecked',
              result: unchecked(command, 'only the start of the command was recorded'),
            }
          : await findBaseline(this.parts, request)
      if (signal.aborted) return null
      await recorder.record({ type: 'baseline', ...baseline })
      return baseline
    } finally {
      show(null)
    }
  }
}
