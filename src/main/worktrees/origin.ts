import { realpath } from 'node:fs/promises'
import { repositoryTop } from '../git/repository'
import { mainCheckoutOf } from '../git/worktree-link'
import { movedInto } from '../system/fs/paths'

/**
 * For a folder in a linked worktree, the same folder in the main checkout. Any other, or one whose
 * links cannot be read, is its own origin.
 * It decides whose trust applies, and so runs no git.
 */
export async function originOf(root: string): Promise<string> {
  const top = await repositoryTop(root)
  const main = top && (await mainCheckoutOf(top).catch(() => null))
  if (!top || !main) return root
  const origin = movedInto(main, top, root)
  return (await realpath(origin).catch(() => null)) === origin ? origin : root
}
