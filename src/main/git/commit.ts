import { lstat, mkdtemp, rm, writeFile } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import type { CommitOutcome } from '#contract/panel-commands'
import type { Environment } from '../system/environment'
import type { Processes } from '../system/processes'
import { runToEnd } from '../system/run-to-end'
import { headCommit } from './base'
import { untrackedFiles } from './differences'
import { type Git, gitEnvironment, withoutPlantedPointer } from './run'

/** Hooks may run a whole test suite. */
const TIME_LIMIT_MS = 15 * 60_000
const MAX_OUTPUT_CHARACTERS = 20_000

export interface CommitRequest {
  folder: string
  /** Relative to the folder. */
  paths: readonly string[]
  message: string
  git: Git
  processes: Processes
  environment: Environment
  signal: AbortSignal
}

/** Commits the files as they are on disk. What else is staged stays staged, and a failure stages nothing. */
export async function commitOnly(request: CommitRequest): Promise<CommitOutcome> {
  const { git, paths } = request
  const scratch = await mkdtemp(path.join(os.tmpdir(), 'coppice-commit-'))
  const saved = async (name: string, content: string): Promise<string> => {
    await writeFile(path.join(scratch, name), content)
    return path.join(scratch, name)
  }
  // Not `--literal-pathspecs`, which the hooks' own git commands would inherit.
  const naming = async (name: string, files: readonly string[]): Promise<string[]> => [
    `--pathspec-from-file=${await saved(name, files.map((file) => `:(literal)${file}\0`).join(''))}`,
    '--pathspec-file-nul',
  ]

  try {
    const untracked = new Set(await untrackedFiles(git))
    const fresh = paths.filter((file) => untracked.has(file))
    const commit = [
      'commit',
      '--only',
      '--cleanup=whitespace',
      `--file=${await saved('message', request.message)}`,
    ]
    commit.push(...(await naming('chosen', paths)))
    if (fresh.length === 0) return await runWithHooks(request, commit)

    // `--only` takes no file that the index has never heard of.
    const freshFiles = await naming('fresh', fresh)
    await git(['add', '--intent-to-add', ...freshFiles])
    let outcome: CommitOutcome | undefined
    try {
      outcome = await runWithHooks(request, commit)
      return outcome
    } finally {
      if (!outcome?.ok) await git(['rm', '--cached', '--quiet', '--force', '--ignore-unmatch', ...freshFiles])
    }
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}

async function runWithHooks(request: CommitRequest, args: string[]): Promise<CommitOutcome> {
  const { folder, git, processes, environment, signal } = request

  const headBefore = await headCommit(git)
  const pinned = await withoutPlantedPointer(folder)
  // Hooks inherit the variable, so it is set only where there is a pointer to get past.
  const isPlanted =
    pinned.GIT_COMMON_DIR && (await lstat(path.join(pinned.GIT_COMMON_DIR, 'commondir')).catch(() => null))
  const tree = await processes.start({
    file: 'git',
    args,
    cwd: folder,
    environment: { ...gitEnvironment(environment), ...(isPlanted && pinned) },
  })
  let output = ''
  for (const stream of tree.outputs) {
    stream
      .setEncoding('utf8')
      .on('data', (text: string) => (output = (output + text).slice(-MAX_OUTPUT_CHARACTERS)))
  }
  const { ending, code } = await runToEnd(tree, { limitMs: TIME_LIMIT_MS, signal })

  // A commit that is stopped during its `post-commit` hook has been made.
  if (code === 0 || (ending !== 'done' && (await headCommit(git)) !== headBefore)) return { ok: true }
  return { ok: false, reason: ending === 'done' ? 'refused' : ending, output: output.trim() }
}
