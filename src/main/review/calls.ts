import { parseCall } from '#contract/calls'
import type { CallOutput } from '#contract/commands'
import type { Entry } from '#contract/entries'
import { CommandError } from '#contract/errors'
import { hashIn } from '#contract/journal'
import { joinText } from '#contract/messages'
import type { FileDiff } from '#contract/questions'
import { findCall, lastSeen, latest, netChanges } from '../history/queries'
import { shownPath } from '../system/fs/paths'
import type { BlobStore } from '../system/storage/blobs'
import { fileDiff } from '../workspace/text/diffs'
import type { Encodings } from '../workspace/text/text'

export function callOutput(entries: readonly Entry[], callId: string): CallOutput {
  const call = findCall(entries, callId)
  if (!call) throw new CommandError('bad-request', `no call ${callId}`)
  const parts = latest(entries, 'result', (result) => result.callId === callId)?.parts ?? []
  return {
    input: JSON.stringify(parseCall(call).input, null, 2),
    text: latest(entries, 'job-end', (ending) => ending.callId === callId)?.output ?? joinText(parts),
    images: parts.filter((part) => part.type === 'image'),
  }
}

/** What one call did to a file, or without `callId` what all of them did. */
export async function callDiff(
  entries: readonly Entry[],
  blobs: BlobStore,
  { root, path, callId }: { root: string; path: string; callId?: string },
  project: Encodings['project'],
): Promise<FileDiff> {
  const [file, change] = [...netChanges(entries, callId)].find(([one]) => shownPath(root, one) === path) ?? []
  if (!file || !change) return { kind: 'missing', path }
  const [was, is] = [hashIn(change.before), hashIn(change.after)]
  const before = was ? await blobs.get(was) : null
  const after = is ? await blobs.get(is) : null
  const isLost = (was && !before) || (is && !after)
  return isLost
    ? { kind: 'missing', path }
    : fileDiff(path, before, after, { seen: lastSeen(entries, file), project })
}
