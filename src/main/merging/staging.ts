import { fieldsOf } from '../git/comparisons'
import type { GitOptions } from '../git/run'
import { asRecords } from '../git/worktree-run'
import type { Checkout } from './checkout'
import { outOfStep } from './submodules'

/** Staging a file that was left out chooses it. */
export async function filesLeftOut({ git, leftOut }: Checkout): Promise<string[]> {
  const files = new Set(await leftOut?.())
  if (files.size === 0) return []
  return fieldsOf(await git(['ls-files', '-z', '--others', '--exclude-standard'])).filter((file) =>
    files.has(file),
  )
}

/** Runs a `git add` on all that counts as the checkout's work. */
export async function stageWork(checkout: Checkout, add: string[], options?: GitOptions): Promise<void> {
  const excluded = [...(await outOfStep(checkout)), ...(await filesLeftOut(checkout))]
  const input = asRecords(excluded.map((file) => `:(exclude,literal)${file}`))
  await checkout.git([...add, '--pathspec-from-file=-', '--pathspec-file-nul'], { ...options, input })
}
