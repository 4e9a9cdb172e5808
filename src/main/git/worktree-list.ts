import { realpath } from 'node:fs/promises'
import path from 'node:path'
import { type GitAt, lineOf } from './worktree-run'

export interface Checkout {
  top: string
  /** `null` before the first commit. */
  head: string | null
  branch: string | null
  isLocked: boolean
}

/** The main checkout, or the bare repository, comes first. Not `-z`, which needs git 2.36. */
export async function listCheckouts(git: GitAt, folder: string): Promise<Checkout[]> {
  const list = (): Promise<Buffer> => git(folder, ['worktree', 'list', '--porcelain'])
  // It fails at the instant when another git has half written a new worktree's files.
  const blocks = (await list().catch(list)).toString().split('\n\n')
  return Promise.all(
    blocks.filter(Boolean).map(async (block) => {
      const field = (start: string): string | null =>
        block
          .split('\n')
          .find((line) => line.startsWith(start))
          ?.slice(start.length) ?? null
      const top = path.resolve(field('worktree ') ?? '')
      const head = field('HEAD ')
      return {
        top: await realpath(top).catch(() => top),
        head: head && /[^0]/.test(head) ? head : null,
        branch: field('branch refs/heads/'),
        isLocked: field('locked') !== null,
      }
    }),
  )
}

/** The commit of each local branch. */
export async function localBranches(git: GitAt, folder: string): Promise<Map<string, string>> {
  const output = await git(folder, [
    'for-each-ref',
    '--format=%(refname:lstrip=2) %(objectname)',
    'refs/heads',
  ])
  const lines = lineOf(output).split('\n').filter(Boolean)
  return new Map(lines.map((line) => line.split(' ')).map(([name = '', commit = '']) => [name, commit]))
}

/** Local branches, then remote ones, then tags, and the newest of each kind first. */
export async function startingRefs(git: GitAt, folder: string): Promise<string[]> {
  const kinds = ['refs/heads/', 'refs/remotes/', 'refs/tags/']
  const format = '--format=%(refname) %(refname:short) %(symref)'
  const output = await git(folder, ['for-each-ref', '--sort=-creatordate', format, ...kinds])
  const refs = output
    .toString()
    .split('\n')
    .map((line) => line.split(' '))
  return kinds.flatMap((kind) =>
    refs.flatMap(([full = '', short = '', target]) => (full.startsWith(kind) && !target ? short : [])),
  )
}

/** `null` for anything that is not a commit. */
export async function commitNamed(git: GitAt, folder: string, name: string): Promise<string | null> {
  if (/^[-^]|\0/.test(name)) return null
  const args = ['rev-parse', '--quiet', '--verify', `${name}^{commit}`]
  return /^[0-9a-f]+$/.exec(lineOf(await git(folder, args, { expected: [1, 128] })))?.[0] ?? null
}
