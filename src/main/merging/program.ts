import { gitEnvironment } from '../git/run'
import type { Environment } from '../system/shell/environment'
import { runToEnd } from '../system/process/run-program'
import { OutputCleaner } from '../workspace/jobs/output-cleaner'
import type { Run, Site } from './merge-context'

const TIME_LIMIT_MS = 6 * 60 * 60_000
const GATHER_MS = 100
const MAX_OUTPUT_CHARACTERS = 20_000

export interface Program {
  file: string
  args: string[]
  variables?: Environment
  /** Ends what it leaves running. Git's signing agents and credential caches are meant to stay. */
  endsAll?: boolean
}

/** Runs one of the user's programs in the worktree, and reports its latest output as that of `step`. */
export async function runProgram(
  { root, services }: Site,
  { signal, report }: Run,
  step: Parameters<Run['report']>[0],
  { file, args, variables, endsAll = false }: Program,
): Promise<{ passed: boolean; output: string }> {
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
  const { ending, code } = await runToEnd(tree, { limitMs: TIME_LIMIT_MS, signal, endsAll })
  for (const stream of tree.outputs) stream.removeAllListeners('data')
  clearTimeout(timer)
  const rest = cleaners.map((cleaner) => cleaner.end()).join('')
  return { passed: ending === 'done' && code === 0, output: (output + rest).trim() }
}
