import type { MergedFile } from '#contract/merging'
import type { GitOptions } from './run'

/** Runs git at the top of one checkout. */
export type GitCall = (args: readonly string[], options?: GitOptions) => Promise<string>

const STATUS: Record<string, MergedFile['status']> = { A: 'added', D: 'deleted', R: 'renamed' }

export interface FileChange extends MergedFile {
  isSubmodule: boolean
}

export function fieldsOf(output: string): string[] {
  return output.split('\0').filter(Boolean)
}

/** `null` where the name leads nowhere. */
export async function idOf(git: GitCall, name: string): Promise<string | null> {
  return (await git(['rev-parse', '--quiet', '--verify', name], { expected: [1] })).trim() || null
}

/** `null` where the two share no history. */
export async function partingOf(git: GitCall, one: string, other: string): Promise<string | null> {
  return (await git(['merge-base', one, other], { expected: [1] })).trim() || null
}

export async function aheadAndBehind(git: GitCall, head: string, base: string): Promise<[number, number]> {
  const [ahead, behind] = (await git(['rev-list', '--left-right', '--count', `${head}...${base}`])).split(
    '\t',
  )
  return [Number(ahead), Number(behind)]
}

/** Newest first. */
export async function commitsIn(
  git: GitCall,
  range: string,
  limit: number,
): Promise<{ id: string; subject: string }[]> {
  const options = ['-z', '--no-show-signature', '--encoding=UTF-8', '--format=%h %s', `--max-count=${limit}`]
  return fieldsOf(await git(['log', ...options, range, '--'])).map((line) => {
    const [id = '', ...words] = line.split(' ')
    return { id, subject: words.join(' ') }
  })
}

/** The files that differ between two trees or commits. */
export async function changesBetween(git: GitCall, from: string, to: string): Promise<FileChange[]> {
  const options = ['-r', '-z', '--raw', '--numstat', '--find-renames', '--no-ext-diff', '--no-textconv']
  const fields = (await git(['diff-tree', ...options, from, to])).split('\0').reverse()
  const next = (): string => fields.pop() ?? ''

  const changes: FileChange[] = []
  while (fields.at(-1)?.startsWith(':')) {
    const [, mode, , , letters = ''] = next().split(' ')
    const status = STATUS[letters.charAt(0)] ?? 'modified'
    const source = status === 'renamed' ? next() : undefined
    changes.push({ path: next(), status, from: source, added: 0, removed: 0, isSubmodule: mode === '160000' })
  }
  // The counts follow in the same order, and a rename gives both its paths in fields of their own.
  for (const change of changes) {
    const [added, removed] = next().split('\t')
    change.added = Number(added) || 0
    change.removed = Number(removed) || 0
    if (change.from) fields.length -= 2
  }
  return changes
}

/** Both paths of a rename. */
export function pathsOf(changes: readonly MergedFile[]): string[] {
  return changes.flatMap(({ path, from }) => (from ? [path, from] : path))
}
