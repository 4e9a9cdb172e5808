import type { CommandInput } from '#contract/commands'
import type { HunkLoss } from '#contract/review'
import { type Reply, request } from '../core/bridge'
import { rereadDisk } from './disk'
import { perform } from '../core/refusals'

/** Gives what would be lost where the user has to confirm first. */
export async function revertHunk(input: CommandInput<'changes.revertHunk'>): Promise<HunkLoss | null> {
  const reply = await perform('changes.revertHunk', input)
  rereadDisk()
  return reply.ok ? reply.value : null
}

export async function commitFiles(input: CommandInput<'commit.make'>): Promise<Reply<'commit.make'>> {
  const reply = await request('commit.make', input)
  rereadDisk()
  return reply
}

export function suggestCommitMessage(
  input: CommandInput<'commit.suggest'>,
): Promise<Reply<'commit.suggest'>> {
  return request('commit.suggest', input)
}

export function stopCommit(root: string): void {
  void request('commit.stop', { root })
}
