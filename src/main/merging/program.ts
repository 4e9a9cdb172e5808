import type { MergeStep } from '#contract/merging'
import { gitEnvironment, type ProgramResult, type StartProgram } from '../git/git'
import { runToEnd } from '../system/process/run-program'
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
    const tree = await services.processes.start({ file, args, cwd: root, environment })

    let output = ''
    let timer: NodeJS.Timeout | undefined
    const cleaners = tree.outputs.map((stream) => {
      const cleaner = new OutputCleaner(services.secrets, codePage)
      stream.on('data', (chunk: Buffer) => {
        output = (output + cleaner.write(chunk)).slice(-MAX_OUTPUT_CHARACTERS)
        timer ??= setTimeout(() => {
          timer = undefined
          report(step, output + cleaner.peek())
        }, GATHER_MS)
      })
      return cleaner
    })
    // What a check leaves running is ended. Git's signing agents and credential caches are meant to stay.
    const result = await runToEnd(tree, { limitMs: TIME_LIMIT_MS, signal, endsAll: step === 'check' })
    for (const stream of tree.outputs) stream.removeAllListeners('data')
    clearTimeout(timer)
    return { ...result, output: (output + cleaners.map((cleaner) => cleaner.end()).join('')).trim() }
  }
}

export function hasPassed({ ending, code }: ProgramResult): boolean {
  return ending === 'done' && code === 0
}
