import { appendFile, mkdir } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { headCommit } from '../git/base'
import { foldersUpToRepository } from '../git/repository'
import { asRecords, lineOf, recordsOf } from '../git/worktree-run'
import { inScratch } from './files'
import type { Parts } from './repository'

/** Keys and installed packages, which stay out whatever `.gitignore` says. */
const LEFT_OUT = ['.env*', 'node_modules/', '.venv/', '__pycache__/', '**/.costrict/settings.local.json']

const NO_IDENTITY =
  'Git does not know who you are. Run git config --global user.name "Your Name" and ' +
  'git config --global user.email you@example.com, then try again.'

/** Relative to the project folder, which it leaves as it is. Nested repositories stay out. */
export function firstFiles({ origin, git }: Parts): Promise<string[]> {
  return inScratch(async (scratch) => {
    const isRepository = (await foldersUpToRepository(origin)) !== null
    if (!isRepository) await git(scratch, ['init', '--quiet'])
    const borrowed = { GIT_DIR: path.join(scratch, '.git'), GIT_WORK_TREE: origin }
    const variables = { GIT_INDEX_FILE: path.join(scratch, 'index'), ...(isRepository ? {} : borrowed) }
    const list = [
      'ls-files',
      '-z',
      '--others',
      '--exclude-standard',
      ...LEFT_OUT.map((one) => `--exclude=${one}`),
    ]
    return recordsOf(await git(origin, list, { variables })).filter((file) => !file.endsWith('/'))
  })
}

export async function makeFirstCommit(parts: Parts): Promise<void> {
  const { origin, git } = parts
  const isRepository = (await foldersUpToRepository(origin)) !== null
  if (isRepository && (await headCommit(async (args) => lineOf(await git(origin, args))))) return
  if (!isRepository) await git(origin, ['init', '--quiet'])
  // An identity can depend on where the repository is, so it is asked for inside one.
  const identity = await git(origin, ['var', 'GIT_AUTHOR_IDENT'], { expected: [128] })
  if (identity.length === 0) throw new CommandError('git-failed', NO_IDENTITY)

  const input = asRecords(await firstFiles(parts))
  await inScratch(async (scratch) => {
    // An index of our own: a failure stages nothing, and a key that is staged already is not committed.
    const variables = { GIT_INDEX_FILE: path.join(scratch, 'index') }
    await git(origin, ['update-index', '--add', '-z', '--stdin'], { input, variables })
    await git(origin, ['commit', '--quiet', '--allow-empty', '--message=First commit'], { variables })
  })
  await git(origin, ['reset', '--quiet', '--', '.'])

  // Ignoring them keeps them out of later commits too, and gets `.env` copied to worktrees.
  const exclude = path.resolve(origin, lineOf(await git(origin, ['rev-parse', '--git-path', 'info/exclude'])))
  await mkdir(path.dirname(exclude), { recursive: true })
  await appendFile(exclude, `\n# Left out of the first commit by Coppice\n${LEFT_OUT.join('\n')}\n`)
}
