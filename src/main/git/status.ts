import type { Git } from './git'
import { readPrefix } from './rev-parse'
import { readRecords } from './runner'
import { ABSENT_MODE, type StagedFile } from './staging'

/** How many space-separated fields stand before the path, by the kind of porcelain v2 record. */
const FIELDS_BEFORE_PATH: Record<string, number> = { '1': 8, u: 10, '?': 1, '!': 1 }

interface UncommittedChange {
  /** Git's two letters for the index and the working tree: `??` for an untracked path, `!!` for an ignored one. */
  code: string
  /** Relative to the top of the repository, with `/`. */
  path: string
}

/** `mode` and `id` are those in the index. */
interface StatusEntry extends UncommittedChange, StagedFile {
  isConflicted: boolean
  isMovedSubmodule: boolean
}

async function readStatus(git: Git, ...options: string[]): Promise<StatusEntry[]> {
  const records = await readRecords(git, ['status', '--porcelain=v2', '-z', '--no-renames', ...options])
  return records.flatMap((record) => {
    const fields = record.split(' ')
    const [kind = '', letters = '', submodule = '', , mode = '', , , id = ''] = fields
    const skipped = FIELDS_BEFORE_PATH[kind]
    if (skipped === undefined) return []
    const code = skipped === 1 ? kind + kind : letters.replaceAll('.', ' ')
    const path = fields.slice(skipped).join(' ')
    return { code, path, mode, id, isConflicted: kind === 'u', isMovedSubmodule: submodule.startsWith('SC') }
  })
}

const toPaths = (entries: readonly StatusEntry[]): string[] => entries.map(({ path }) => path)
const TRACKED_FILES = ['--untracked-files=no', '--ignore-submodules']

/** Under git's folder. Without `everyFile`, an untracked folder stands for all that is in it. */
export function listUncommitted(git: Git, { everyFile = false } = {}): Promise<UncommittedChange[]> {
  return readStatus(git, ...(everyFile ? ['--untracked-files=all'] : []), '--', '.')
}

/** The tracked files that have a staged or an unstaged change. */
export async function listEdited(git: Git): Promise<string[]> {
  return toPaths(await readStatus(git, ...TRACKED_FILES))
}

/** Whether there is no change and no untracked file. Edits inside submodules do not count. */
export async function isClean(git: Git): Promise<boolean> {
  return (await readStatus(git, '--untracked-files=normal', '--ignore-submodules=dirty')).length === 0
}

/** Files whose staged version is neither the committed one nor the one on disk, relative to git's folder. */
export async function listPartlyStaged(git: Git): Promise<Set<string>> {
  const [prefix, entries] = await Promise.all([readPrefix(git), readStatus(git, ...TRACKED_FILES, '--', '.')])
  return new Set(entries.flatMap(({ code, path }) => (code.includes(' ') ? [] : path.slice(prefix.length))))
}

export interface CheckoutStatus {
  /** Tracked paths with a staged or an unstaged change. */
  changed: string[]
  /** How the index differs from HEAD. */
  staged: StagedFile[]
  /** Added with `--intent-to-add`. */
  intended: string[]
  conflicted: string[]
  /** Submodules that are at another commit than the index names. */
  movedSubmodules: string[]
  /** A nested repository is one path that ends in `/`. */
  untracked: string[]
  /** So is an ignored folder, which git does not enter. */
  ignored: string[]
}

export async function readCheckoutStatus(git: Git): Promise<CheckoutStatus> {
  const options = ['--untracked-files=all', '--ignored=matching', '--ignore-submodules=dirty']
  const all = await readStatus(git, ...options)
  const changed = all.filter(({ code, isConflicted }) => !isConflicted && code !== '??' && code !== '!!')
  return {
    changed: toPaths(changed),
    staged: changed
      .filter(({ code }) => !code.startsWith(' '))
      // A staged deletion has a mode where the path was then added with `--intent-to-add`.
      .map(({ code, path, mode, id }) => ({ path, mode: code.startsWith('D') ? ABSENT_MODE : mode, id })),
    intended: toPaths(changed.filter(({ code }) => code.endsWith('A'))),
    conflicted: toPaths(all.filter(({ isConflicted }) => isConflicted)),
    movedSubmodules: toPaths(changed.filter(({ isMovedSubmodule }) => isMovedSubmodule)),
    untracked: toPaths(all.filter(({ code }) => code === '??')),
    ignored: toPaths(all.filter(({ code }) => code === '!!')),
  }
}
