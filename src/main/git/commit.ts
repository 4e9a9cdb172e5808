import { lstat, mkdtemp, rm, writeFile } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import type { CommitOutcome } from '#contract/panel-commands'
import type { Environment } from '../system/shell/environment'
import type { Processes } from '../system/process/processes'
import { runToEnd } from '../system/process/run-program'
import { emptyTree, headCommit } from './base'
import { fieldsOf } from './comparisons'
import { untrackedFiles } from './differences'
import { type Git, gitEnvironment, withoutPlantedPointer } from './run'
import { asRecords } from './worktree-run'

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

/** Not `--literal-pathspecs`, which the hooks' own git commands would inherit. */
function literally(files: readonly string[]): string[] {
  return files.map((file) => `:(literal)${file}`)
}

/** These two give paths from the top of the repository. */
const NAMES = ['-z', '--name-only', '--no-renames', '--no-relative']

async function stagedFiles(git: Git): Promise<string[]> {
  const head = (await headCommit(git)) ?? (await emptyTree(git))
  return fieldsOf(await git(['diff-index', '--cached', ...NAMES, head, '--']))
}

async function committedFiles(git: Git): Promise<string[]> {
  return fieldsOf(await git(['diff-tree', '-r', '--root', '--no-commit-id', ...NAMES, 'HEAD', '--']))
}

/** Commits the files as they are on disk. What else is staged stays staged, and a failure stages nothing. */
export async function commitOnly(request: CommitRequest): Promise<CommitOutcome> {
  const { git, paths } = request
  const scratch = await mkdtemp(path.join(os.tmpdir(), 'coppice-commit-'))
  const saved = async (name: string, content: string): Promise<string> => {
    await writeFile(path.join(scratch, name), content)
    return path.join(scratch, name)
  }
  const naming = async (name: string, pathspecs: readonly string[]): Promise<string[]> => [
    `--pathspec-from-file=${await saved(name, asRecords(pathspecs))}`,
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
    commit.push(...(await naming('chosen', literally(paths))))
    const staged = new Set(await stagedFiles(git))
    // `--only` takes no file that the index has never heard of.
    const freshFiles = await naming('fresh', literally(fresh))
    if (fresh.length > 0) await git(['add', '--intent-to-add', ...freshFiles])
    let outcome: CommitOutcome | undefined
    try {
      outcome = await runWithHooks(request, commit)
    } finally {
      if (!outcome?.ok && fresh.length > 0)
        await git(['rm', '--cached', '--quiet', '--force', '--ignore-unmatch', ...freshFiles])
    }
    if (!outcome.ok) return outcome

    // Hooks stage into a temporary index, so the real one still has the files from before they ran.
    const unstaged = (await committedFiles(git)).filter((file) => !staged.has(file))
    const stale = [...literally(paths), ...unstaged.map((file) => `:(top,literal)${file}`)]
    // The commit is made, also where another git holds the index just now.
    await git(['reset', '--quiet', ...(await naming('stale', stale))]).catch(() => undefined)
    return outcome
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
