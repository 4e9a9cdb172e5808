import path from 'node:path'
import { errorMessage } from '#contract/errors'
import type { ScratchResult } from '#contract/verdict'
import type { Worktree } from '#contract/worktrees'
import { isDependencyFile } from '../checks/scratch/dependencies'
import { listDifferingFiles } from '../git/diff'
import type { Git } from '../git/git'
import type { MergeRun } from '../merging/merge-context'
import type { Candidate, CheckTree } from '../merging/trial-merge'
import { findWorstResult, type TreeResults } from '../merging/tree-results'
import { exists } from '../worktrees/files'
import type { Project } from './project'
import type { Projects } from './projects'

const DEPENDENCY_FOLDERS = ['node_modules', '.venv', 'venv', 'vendor']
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

async function hasDependencies({ root, family }: Project): Promise<boolean> {
  const top = path.resolve(root, path.relative(family.origin, family.checkout))
  const folders = [root, top].flatMap((folder) => DEPENDENCY_FOLDERS.map((name) => path.join(folder, name)))
  return (await Promise.all(folders.map((folder) => exists(folder)))).includes(true)
}

/**
 * The checkouts whose installed dependencies a trial merge may use, the likeliest first. The project folder comes
 * after the worktrees that were merged, because a merge brings it a new lock file and installs nothing.
 */
async function listDependencySources(
  projects: Projects,
  { origin, worktrees, git }: TreeCheckOptions,
  tree: string,
  candidates: readonly Candidate[],
): Promise<string[]> {
  const merging = candidates.map(({ root }) => root)
  // Any other checkout may still have a package that the merge has removed.
  const exact: string[] = []
  for (const one of candidates)
    if (!(await listDifferingFiles(git, one.tree, tree)).some(isDependencyFile)) exact.push(one.root)
  const rank = ({ root, wasMerged }: Worktree): number =>
    [exact.includes(root), merging.includes(root), wasMerged === true, root === origin, true].indexOf(true)
  const open = worktrees
    .filter(({ root, isMissing }) => projects.isTrusted(root) && !isMissing)
    .sort((one, other) => rank(one) - rank(other))
  const sources: string[] = []
  for (const { root, setup } of open)
    if (setup?.status !== 'running' && (await hasDependencies(projects.get(root)))) sources.push(root)
  if (sources.some((root) => exact.includes(root))) return sources.filter((root) => exact.includes(root))
  return sources.length > 0 ? sources : [projects.isTrusted(origin) ? origin : (open[0]?.root ?? origin)]
}

/** Runs the project's checks on trial merges in scratch copies. The returned function throws once `signal` aborts. */
export function createTreeCheck(
  projects: Projects,
  results: TreeResults,
  options: TreeCheckOptions,
): CheckTree {
  const { origin, checks, git, signal, beforeRun, onOutput } = options

  async function run(tree: string, candidates: readonly Candidate[]): Promise<ScratchResult | null> {
    let first: ScratchResult | undefined
    for (const root of await listDependencySources(projects, options, tree, candidates)) {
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
      // Archiving a worktree stops the runs that use its dependencies.
      if (!projects.isTrusted(root)) return run(tree, candidates)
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
    const result = await run(tree, candidates)
    results.remember(checked, result)
    return result
  }
}
