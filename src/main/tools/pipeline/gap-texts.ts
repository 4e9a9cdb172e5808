import { type Gap, isLoss } from '#contract/journal'
import { describeGap } from '#contract/problem-text'
import { shownPath } from '../../system/fs/paths'

const MAX_NAMED = 5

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
