import type { MergeStep } from '#contract/merging'
import { gitEnvironment, type ProgramResult, type StartProgram } from '../git/git'
import { runProgram } from '../system/process/run-program'
import { OutputCleaner } from '../workspace/jobs/output-cleaner'
import type { MergeContext, MergeRun } from './merge-context'

const TIME_LIMIT_MS = 6 * 60 * 60_000
const GATHER_MS = 100
const MAX_OUTPUT_CHARACTERS = 20_000

/** Runs programs in the worktree, and reports their latest output as that of `step`. */
export function startAsStep(
  { root, services }: MergeContext,
  { signal, report }: MergeRun,
  step: MergeStep | 'push',
): StartProgram {
  return async ({ file, args, variables }) => {
    report(step, '')
    const environment = { ...gitEnvironment(await services.environment()), ...variables }
    const { codePage } = await services.shell()

    let output = ''
    let timer: NodeJS.Timeout | undefined
    const cleaners: OutputCleaner[] = []
    const onOutput = (chunk: Buffer, stream: number): void => {
      const cleaner = (cleaners[stream] ??= new OutputCleaner(services.secrets, codePage))
      output = (output + cleaner.write(chunk)).slice(-MAX_OUTPUT_CHARACTERS)
      timer ??= setTimeout(() => {
        timer = undefined
        report(step, output + cleaner.peek())
      }, GATHER_MS)
    }
    // What a check leaves running is ended. Git's signing agents and credential caches are meant to stay.
    const options = { limitMs: TIME_LIMIT_MS, signal, endsAll: step === 'check', onOutput }
    const { ending, code } = await runProgram(
      services.processes,
      { file, args, cwd: root, environment },
      options,
    )
    clearTimeout(timer)
    return { ending, code, output: (output + cleaners.map((cleaner) => cleaner.end()).join('')).trim() }
  }
}

export function hasPassed({ ending, code }: ProgramResult): boolean {
  return ending === 'done' && code === 0
}
