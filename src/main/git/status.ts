import { fieldsOf } from './comparisons'
import type { Git } from './run'

export interface UncommittedChange {
  /** Git's two letters for the index and the working tree, or `??` for an untracked path. */
  code: string
  /** Relative to the top of the repository. */
  path: string
}

/** How many space-separated fields stand before the path, by the kind of porcelain v2 record. */
const FIELDS_BEFORE_PATH: Record<string, number> = { '1': 8, u: 10, '?': 1 }

/** Without `everyFile`, an untracked folder stands for all that is in it. */
export async function uncommittedChanges(
  git: Git,
  signal?: AbortSignal,
  { everyFile = false } = {},
): Promise<UncommittedChange[]> {
  const untracked = everyFile ? ['--untracked-files=all'] : []
  const output = await git(
    ['status', '--porcelain=v2', '-z', '--no-renames', ...untracked, '--', '.'],
    signal,
  )
  return output.split('\0').flatMap((record) => {
    const fields = record.split(' ')
    const [kind = '', letters = ''] = fields
    const skipped = FIELDS_BEFORE_PATH[kind]
    if (skipped === undefined) return []
    return { code: kind === '?' ? '??' : letters.replaceAll('.', ' '), path: fields.slice(skipped).join(' ') }
  })
}

/** Files whose staged version is neither the committed one nor the one on disk, relative to git's folder. */
export async function partlyStaged(git: Git): Promise<Set<string>> {
  const [prefix, status] = await Promise.all([
    git(['rev-parse', '--show-prefix']),
    git([
      'status',
      '--porcelain',
      '-z',
      '--no-renames',
      '--untracked-files=no',
      '--ignore-submodules',
      '--',
      '.',
    ]),
  ])
  const start = 'XY '.length + prefix.replace(/\n$/, '').length
  return new Set(fieldsOf(status).flatMap((record) => (/^\S\S/.test(record) ? record.slice(start) : [])))
}
