import { isInside } from '../system/fs/paths'
import type { Target } from './path-policy'
import type { Policy } from './policy'
import { isProtected } from './protected-paths'
import type { Access } from './rules/path-rules'

/** Whether a file tool is at work in the project's memory, which needs no approval. */
export function isMemoryAccess(access: Access, { path, link }: Target, policy: Policy): boolean {
  const { memory, root, storageHome } = policy
  if (!memory) return false
  if (access === 'read') return [memory.folder, ...memory.inherited].some((folder) => isInside(folder, path))
  // A link in the project must not turn an edit there into a note for every later session.
  const isDisguised = link !== path && isInside(root, link) && !isInside(memory.folder, link)
  return (
    isInside(memory.folder, path) &&
    /\.md$/i.test(path) &&
    !isDisguised &&
    !isProtected(path, memory.folder, storageHome)
  )
}
