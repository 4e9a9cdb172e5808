import path from 'node:path'
import type { Entry } from '#contract/entries'
import { CommandError } from '#contract/errors'
import { isInside } from '../system/fs/paths'
import { realPath } from '../system/fs/real-path'

function isWithinReach(root: string, entries: readonly Entry[], file: string): boolean {
  return (
    isInside(root, file) ||
    entries.some((entry) => entry.type === 'changes' && entry.files.some((change) => change.path === file))
  )
}

/** The absolute form of a path from the window: one in the project, or one that the session has changed. */
export function reachablePath(root: string, entries: readonly Entry[], shown: string): string {
  const file = path.resolve(root, shown)
  if (!isWithinReach(root, entries, file)) throw new CommandError('file-outside', shown)
  return file
}

/** The same with links followed. A path that is out of reach as written is never even looked at. */
export async function reachableTarget(
  root: string,
  entries: readonly Entry[],
  shown: string,
): Promise<string> {
  const target = await realPath(reachablePath(root, entries, shown))
  if (!isWithinReach(root, entries, target)) throw new CommandError('file-outside', shown)
  return target
}
