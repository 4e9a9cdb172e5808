import { errorMessage } from '#contract/errors'
import type { ScratchResult } from '#contract/verdict'
import type { Worktree } from '#contract/worktrees'
import type { Git } from '../git/git'
import type { MergeRun } from '../merging/merge-context'
import type { CheckTree } from '../merging/trial-merge'
import { findWorstResult, type TreeResults } from '../merging/tree-results'
import type { Project } from './project'
import type { Projects } from './projects'

/** The user watches the check of a single merge, and can stop it. */
const WATCHED_LIMIT_MS = 6 * 60 * 60_000

/** Runs checks in the sandbox on a worktree's own files. Gives the output of the first that does not pass, or `null`. */
export async function runChecksInWorktree(
  { scratchRuns }: Project,
  commands: readonly string[],
  { signal, report }: MergeRun,
): Promise<string | null> {
  for (const command of commands) {
    const heading = commands.length > 1 ? `$ ${command}\n` : ''
    const onOutput = (_command: string, latest: string): void => report('check', heading + latest)
    report('check', heading)
    const { exitCode, output } = await scratchRuns
      .runInPlace(command, { signal, timeLimitMs: WATCHED_LIMIT_MS, onOutput })
      .catch((error: unknown) => ({ exitCode: null, output: signal.aborted ? '' : errorMessage(error) }))
    if (exitCode !== 0) return (heading + output).trim()
  }
  return null
}

export interface TreeCheckOptions {
  origin: string
  worktrees: readonly Worktree[]
  checks: string[]
  /** It can read the trees. */
  git: Git
  signal: AbortSignal
  /** For work in the background. Called before each run that the earlier results cannot answer. */
  beforeRun?: () => Promise<void>
  onOutput?: (output: string) => void
}

/**
 * The checkouts whose installed dependencies a trial merge may use, the likeliest first. A worktree that was set
 * up is known to have them, and one that changed the lock file may be the only one that has the new ones.
 */
function listDependencySources(worktrees: readonly Worktree[], merged: readonly string[]): string[] {
  const setUp = worktrees.filter(({ setup }) => setup?.status === 'passed').map(({ root }) => root)
  const main = worktrees.filter(({ kind }) => kind === 'main').map(({ root }) => root)
  const own = setUp.filter((root) => merged.includes(root))
  return [...new Set([...own, ...setUp.slice(0, 1), ...main, ...merged])]
}

/** Runs the project's checks on trial merges in scratch copies. The returned function throws once `signal` aborts. */
export function createTreeCheck(
  projects: Projects,
  results: TreeResults,
  options: TreeCheckOptions,
): CheckTree {
  const { origin, worktrees, checks, git, signal, beforeRun, onOutput } = options

  async function run(tree: string, roots: readonly string[]): Promise<ScratchResult | null> {
    const sources = listDependencySources(worktrees, roots).filter((root) => projects.isTrusted(root))
    let first: ScratchResult | undefined
    for (const root of sources.length > 0 ? sources : [origin]) {
      let hasStarted = false
      const result = findWorstResult(
        await projects.getTrusted(root).scratchRuns.run({
          files: { tree: { git, id: tree } },
          commands: checks,
          isBackground: beforeRun !== undefined,
          isFresh: true,
          signal,
          onStart: (command) => {
            hasStarted = true
            onOutput?.(`$ ${command}\n`)
          },
          onOutput: (command, text) => onOutput?.(`$ ${command}\n${text}`),
        }),
      )
      signal.throwIfAborted()
      if (result?.outcome !== 'unchecked' || hasStarted) return result
      first ??= result
    }
    return first ?? null
  }

  return async (tree, candidates) => {
    if (checks.length === 0) return null
    const checked = { origin, checks, tree }
    const known = results.find(checked)
    if (known !== undefined) return known
    await beforeRun?.()
    const result = await run(
      tree,
      candidates.map(({ root }) => root),
    )
    results.remember(checked, result)
    return result
  }
}
