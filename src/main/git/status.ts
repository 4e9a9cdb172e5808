import type { Git } from './run'

export interface UncommittedChange {
  /** Git's two letters for the index and the working tree, or `??` for an untracked path. */
  code: string
  /** Relative to the top of the repository. */
  path: string
}

/** How many space-separated fields stand before the path, by the kind of porcelain v2 record. */
const FIELDS_BEFORE_PATH: Record<string, number> = { '1': 8, u: 10, '?': 1 }

export async function uncommittedChanges(git: Git, signal?: AbortSignal): Promise<UncommittedChange[]> {
  const output = await git(['status', '--porcelain=v2', '-z', '--no-renames', '--', '.'], signal)
  return output.split('\0').flatMap((record) => {
    const fields = record.split(' ')
    const [kind = '', letters = ''] = fields
    const skipped = FIELDS_BEFORE_PATH[kind]
    if (skipped === undefined) return []
    return { code: kind === '?' ? '??' : letters.replaceAll('.', ' '), path: fields.slice(skipped).join(' ') }
  })
}
