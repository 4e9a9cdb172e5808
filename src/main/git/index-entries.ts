import type { IndexEntry } from '#contract/staging'
import type { GitOptions } from './run'

/** Runs git at the top of a repository. */
export type IndexGit = (args: readonly string[], options?: GitOptions) => Promise<string>

/** Keeps a command line within the limit of Windows. */
const NAMES_AT_A_TIME = 100

export interface PathEntries {
  committed: IndexEntry
  /** Absent while the path has a conflict. */
  staged?: IndexEntry
}

const toEntry = (mode = '', object = ''): IndexEntry => (/^0+$/.test(mode) ? null : `${mode} ${object}`)

/** The paths at which the index differs from HEAD. */
export async function listStaged(git: IndexGit): Promise<Map<string, PathEntries>> {
  const options = ['--raw', '-z', '--no-renames', '--no-abbrev', '--no-ext-diff', '--ignore-submodules=none']
  const output = await git(['diff', '--cached', ...options])
  const lines = [...output.matchAll(/:(\d+) (\d+) (\w+) (\w+) (\w+)\0([^\0]+)\0/g)]
  return new Map(
    lines.map(([, oldMode, newMode, oldObject, newObject, status, name = '']) => [
      name,
      {
        committed: toEntry(oldMode, oldObject),
        staged: status === 'U' ? undefined : toEntry(newMode, newObject),
      },
    ]),
  )
}

/** What HEAD and the index have for each of these paths. `staged` is the result of `listStaged`. */
export async function readEntries(
  git: IndexGit,
  names: readonly string[],
  staged: ReadonlyMap<string, PathEntries>,
): Promise<Map<string, PathEntries>> {
  const unstaged = names.filter((name) => !staged.has(name))
  const indexed = new Map<string, IndexEntry>()
  for (let start = 0; start < unstaged.length; start += NAMES_AT_A_TIME) {
    const some = unstaged.slice(start, start + NAMES_AT_A_TIME)
    const output = await git(['--literal-pathspecs', 'ls-files', '--stage', '-z', '--', ...some])
    for (const [, mode, object, name = ''] of output.matchAll(/(\d+) (\w+) 0\t([^\0]+)\0/g))
      indexed.set(name, toEntry(mode, object))
  }
  return new Map(
    names.map((name) => {
      const entry = indexed.get(name) ?? null
      return [name, staged.get(name) ?? { committed: entry, staged: entry }]
    }),
  )
}

/** Sets all of these entries in one step, or none. */
export async function writeEntries(git: IndexGit, entries: ReadonlyMap<string, IndexEntry>): Promise<void> {
  const kept = [...entries].flatMap(([name, entry]) => (entry ? { name, entry } : []))
  const removed = [...entries.keys()].filter((name) => !entries.get(name))
  // Git prunes what is staged no more, and would accept an entry for an object that is gone.
  const objects = kept
    .filter(({ entry }) => !entry.startsWith('160000'))
    .map(({ entry }) => `${entry.slice(7)}\n`)
  if (/ missing$/m.test(await git(['cat-file', '--batch-check'], { input: objects.join('') })))
    throw new Error('Git no longer has the version that was staged. Stage the file again with git add.')
  const nothing = (await git(['hash-object', '--stdin'], { input: '' })).trim().replace(/./g, '0')
  const lines = [...removed.map((name) => ({ name, entry: `0 ${nothing}` })), ...kept]
  const input = lines.map(({ name, entry }) => `${entry}\t${name}\0`).join('')
  await git(['update-index', '-z', '--index-info'], { input })
}
