import type { Entry, EntryBody } from '#contract/entries'
import { newTally, tallied } from '#contract/turn-summary'
import type { Delegation } from './subagents'

/** Follows the log of a subagent that works in `root`, and counts its tokens and checks in the parent's turn. */
export function parentRelay({ parent, callId }: Delegation, root: string): (entry: Entry) => void {
  let tally = newTally('')
  let repliedAt = 0
  // A log that cannot be written is reported by the parent's own next entry.
  const pass = (body: EntryBody): void => void parent.recorder.record(body).catch(() => undefined)

  return (entry) => {
    if ('usage' in entry && entry.usage) pass({ type: 'usage', callId, usage: entry.usage })
    if (entry.type === 'assistant') repliedAt = entry.at
    const earlier = tally.checks
    tally = tallied(tally, entry)
    // What passes in another worktree says nothing about the parent's files.
    if (entry.type !== 'result' || root !== parent.project.root) return
    const runs = tally.checks.filter((run) => !earlier.includes(run))
    if (runs.length === 0) return
    const isOvertaken = parent.path.some(
      (other) =>
        other.type === 'changes' &&
        other.at >= repliedAt &&
        other.callId !== callId &&
        !other.memory &&
        other.files.length > 0,
    )
    pass({ type: 'checks', callId, runs: runs.map((run) => ({ ...run, stale: run.stale || isOvertaken })) })
  }
}
