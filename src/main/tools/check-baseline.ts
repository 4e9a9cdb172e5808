import { z } from 'zod'
import type { Baseline, BaselineProgress } from '#contract/baseline'
import { type BaselineParts, findBaseline } from '../checks/baseline/baseline'
import { shownPath } from '../system/fs/paths'
import { describeState } from './bash'
import type { Tool } from './pipeline/tool'

const MAX_NAMED_FILES = 10

const input = z.object({
  command: z.string().min(1).describe('The check that failed, with no pipe'),
  cwd: z.string().optional().describe("From the project root. Default: the shell's folder"),
})

export function checkBaselineTool(parts: BaselineParts): Tool<z.infer<typeof input>> {
  return {
    name: 'CheckBaseline',
    description: `Tells whether a failing check (tests, build, lint, types) was already failing before your changes. It runs the command in a scratch copy of the earlier files, and for a new failure finds the step that broke it. The project's files are not touched.
Right: CheckBaseline. Wrong: git stash or git checkout, which move the user's uncommitted work.`,
    input,
    deferred: true,
    async prepare(call, { workspace, signal, showOutput }) {
      const { root, files, jobs } = workspace
      const { command } = call
      const cwd = call.cwd ? await files.resolve(call.cwd) : jobs.shell.folder
      await jobs.check(command, cwd)
      const { carried } = jobs.shell
      return {
        effects: [{ kind: 'command', command, cwd, state: await describeState(command, jobs) }],
        proposal: { kind: 'command', command, cwd: shownPath(root, cwd), background: false },
        async run(clearance) {
          const onProgress = (progress: BaselineProgress): void => showOutput(progress.output)
          const baseline = await findBaseline(parts, { command, cwd, signal, clearance, carried, onProgress })
          if (signal.aborted) return { status: 'cancelled', content: 'Stopped before there was an answer.' }
          return { content: describe(baseline), details: { kind: 'baseline', baseline } }
        },
      }
    },
  }
}

function describe(baseline: Baseline): string {
  const { finding, result, newFailures } = baseline
  switch (finding) {
    case 'unchecked':
      return result.output
    case 'flaky':
      return `Flaky: the check failed and then passed on the same files. Its failure:\n\n${result.output}`
    case 'not-failing':
      return 'The check passes in a scratch copy of the present files, so the source files do not explain the failure. Look at stale build output, caches and running servers, or for a flaky test.'
    case 'new':
      return `New failure: the check passed before this turn's changes. ${describeCause(baseline)}`
    case 'old': {
      const rest = newFailures
        ? `But these failures are new:\n${newFailures.join('\n')}\n${describeCause(baseline)}\n`
        : 'Compare the outputs, since you may have added failures. '
      return `Already failing before this turn's changes. ${rest}Its output then:\n\n${result.output}`
    }
  }
}

function describeCause({ step, obstacle }: Baseline): string {
  if (obstacle) {
    const why = obstacle.outcome === 'flaky' ? 'It is flaky at one step.' : obstacle.output.split('\n')[0]
    return `The step that broke it was not found. ${why}`
  }
  if (!step)
    return 'None of your recorded steps broke it, so an edit by the user or another program may have.'
  const call = step.tool ? `your call ${step.tool}(${step.subject})` : 'a check or a hook'
  return `It broke with ${call}, which changed ${step.files.slice(0, MAX_NAMED_FILES).join(', ')}.`
}
