import { latestText } from './latest-text'
import type { Launch } from './process-tree'
import type { Processes } from './processes'
import { runToEnd, type RunLimits } from './run-to-end'

const MAX_OUTPUT_CHARACTERS = 1_000_000

/** Runs a program on some input. Throws where it cannot start, or is ended at the limit or the signal. */
export async function runProgram(
  processes: Processes,
  launch: Launch,
  input: string,
  limits: RunLimits,
): Promise<{ code: number | null; output: string; errors: string }> {
  const tree = await processes.start({ ...launch, talks: true })
  const [output, errors] = tree.outputs.map((stream) => latestText(stream, MAX_OUTPUT_CHARACTERS))
  tree.input?.end(input)
  const { ending, code } = await runToEnd(tree, limits)
  if (ending !== 'done')
    throw new Error(
      ending === 'timeout' ? `It was ended after ${limits.limitMs / 1000} s.` : 'It was stopped.',
    )
  return { code, output: output?.() ?? '', errors: errors?.() ?? '' }
}
