// Compares and restores single entries of the index, for undo. Git runs at the top of the repository.
import type { IndexEntry } from '#contract/staging'
import type { Git } from './git'
import { listIndex, SUBMODULE_MODE } from './ls-files'
import { measureObjects } from './objects'
import { inBatches, readText } from './runner'
import { stageVersions } from './staging'

interface PathEntries {
  committed: IndexEntry
  /** Absent while the path has a conflict. */
  staged?: IndexEntry
}

const toEntry = (mode = '', object = ''): IndexEntry => (/^0+$/.test(mode) ? null : `${mode} ${object}`)

/** The paths at which the index differs from HEAD. */
export async function listStaged(git: Git): Promise<Map<string, PathEntries>> {
  const options = ['--raw', '-z', '--no-renames', '--no-abbrev', '--no-ext-diff', '--ignore-submodules=none']
  const output = await readText(git, ['diff', '--cached', ...options])
  const lines = [...output.matchAll(/:(\d+) (\d+) (\w+) (\w+) (\w+)\0([^\0]+)\0/g)]
  return new Map(
    lines.map(([, oldMode, newMode, oldObject, newObject, status, name = '']) => {
      const staged = status === 'U' ? undefined : toEntry(newMode, newObject)
      return [name, { committed: toEntry(oldMode, oldObject), staged }]
    }),
  )
}

/** What HEAD and the index have for each of these paths. `staged` is the result of `listStaged`. */
export async function readEntries(
  git: Git,
  names: readonly string[],
  staged: ReadonlyMap<string, PathEntries>,
): Promise<Map<string, PathEntries>> {
  const unstaged = names.filter((name) => !staged.has(name))
  const indexed = new Map<string, IndexEntry>()
  for (const batch of inBatches(unstaged)) {
    for (const { path, mode, id, stage } of await listIndex(git, batch))
      if (stage === 0) indexed.set(path, toEntry(mode, id))
  }
  return new Map(
    names.map((name) => {
      const entry = indexed.get(name) ?? null
      return [name, staged.get(name) ?? { committed: entry, staged: entry }]
    }),
  )
}

/** Sets all of these entries in one step, or none. */
export async function writeEntries(git: Git, entries: ReadonlyMap<string, IndexEntry>): Promise<void> {
  const ids = [...entries.values()].flatMap((entry) =>
    entry && !entry.startsWith(SUBMODULE_MODE) ? entry.slice(entry.indexOf(' ') + 1) : [],
  )
  // Git prunes what is no longer staged, and would accept an entry for an object that is gone.
  if ((await measureObjects(git, ids)).includes(null))
    throw new Error('Git no longer has the version that was staged. Stage the file again with git add.')
  await stageVersions(git, entries)
}
