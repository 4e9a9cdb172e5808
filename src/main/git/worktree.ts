import { realpath } from 'node:fs/promises'
import path from 'node:path'
import type { Git } from './git'
import { readText, runGit } from './runner'

export interface ListedCheckout {
  top: string
  /** `null` before the first commit. */
  head: string | null
  branch: string | null
  isLocked: boolean
}

/** The main checkout, or the bare repository, comes first. `\0` is safe for every path, and needs git 2.36. */
export async function listCheckouts(git: Git, separator: '\n' | '\0' = '\n'): Promise<ListedCheckout[]> {
  const args = ['worktree', 'list', '--porcelain', ...(separator === '\0' ? ['-z'] : [])]
  // The command fails at the instant when another git has half written a new worktree's files.
  const output = await readText(git, args).catch(() => readText(git, args))
  const blocks = output.split(separator + separator).filter(Boolean)
  return Promise.all(
    blocks.map(async (block) => {
      const lines = block.split(separator)
      const field = (start: string): string | null =>
        lines.find((line) => line.startsWith(start))?.slice(start.length) ?? null
      const top = path.resolve(field('worktree ') ?? '')
      const head = field('HEAD ')
      return {
        // The folder may be gone, or on a drive that is unplugged.
        top: await realpath(top).catch(() => top),
        head: head && /[^0]/.test(head) ? head : null,
        branch: field('branch refs/heads/'),
        isLocked: field('locked') !== null,
      }
    }),
  )
}

export interface NewCheckout {
  top: string
  commit: string
  /** `null` for a detached HEAD. */
  branch: string | null
  isNewBranch: boolean
}

export async function addWorktree(git: Git, checkout: NewCheckout): Promise<void> {
  const { top, commit, branch, isNewBranch } = checkout
  const add = ['worktree', 'add', '--quiet']
  if (!branch) await runGit(git, [...add, '--detach', '--', top, commit])
  else if (isNewBranch) await runGit(git, [...add, '--no-track', '-b', branch, '--', top, commit])
  else await runGit(git, [...add, '--', top, branch])
}
