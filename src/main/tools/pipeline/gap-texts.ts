import { type Gap, isLoss } from '#contract/journal'
import { shownPath } from '../../system/fs/paths'

const MAX_NAMED = 5

const CAUSES: Record<Gap['reason'], string> = {
  large: 'a file that was too large to keep',
  unreadable: 'unreadable',
  'ignored-folder': 'an ignored folder of dependencies, caches or build output, or a very large one',
  repository: 'a git repository, whose history Coppice keeps apart from undo',
  'home-folder': 'in a home or root folder, only the files that a command names are recorded',
  'too-many-files': 'in a folder this large, only the files that a command names are recorded',
  'no-space': 'there was no space to record a command',
  failed: 'a command could not be recorded',
  interrupted: 'a command was interrupted before it was recorded',
}

export function describeGap({ reason, path, detail, lost }: Gap): string {
  return [
    path,
    CAUSES[reason],
    detail,
    lost && reason !== 'repository' && 'what was removed cannot be brought back',
  ]
    .filter(Boolean)
    .join(': ')
}

/** What the model is told right after a command whose changes undo may not bring back. */
export function describeLosses(gaps: readonly Gap[], root: string): string[] {
  const losses = gaps.filter(isLoss)
  if (losses.length === 0) return []
  const lines = losses
    .slice(0, MAX_NAMED)
    .map((gap) => describeGap({ ...gap, path: gap.path && shownPath(root, gap.path) }))
  if (losses.length > MAX_NAMED) lines.push(`and ${losses.length - MAX_NAMED} more`)
  return [
    `Not recorded for undo. Tell the user if something of theirs was deleted or overwritten.\n${lines.join('\n')}`,
  ]
}
