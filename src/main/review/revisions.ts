import { type FileState, hashIn } from '#contract/journal'
import type { JournalChange } from '../history/journal'
import type { BlobStore } from '../system/storage/blobs'
import { withLineFeeds } from '../workspace/text/line-endings'
import { decodeText, type Encodings } from '../workspace/text/text'
import type { Revision } from './line-history'

async function textOf(state: FileState, blobs: BlobStore, encodings: Encodings): Promise<string | null> {
  const hash = hashIn(state)
  if (!hash) return ''
  const bytes = await blobs.get(hash)
  const decoded = bytes && decodeText(bytes, encodings)
  return decoded ? withLineFeeds(decoded.text) : null
}

/** The texts that a session's changes took a file through. What is not surely the agent's is someone else's. */
export async function revisionsOf(
  changes: readonly JournalChange[],
  blobs: BlobStore,
  encodings: Encodings,
): Promise<Revision[]> {
  const revisions: Revision[] = []
  for (const change of changes) {
    if (change.reverted || change.uncertain) continue
    const [before, after] = await Promise.all([
      textOf(change.before, blobs, encodings),
      textOf(change.after, blobs, encodings),
    ])
    if (before === null || after === null) continue
    if (before !== revisions.at(-1)?.text) revisions.push({ text: before, by: 'other' })
    revisions.push({ text: after, by: 'agent' })
  }
  return revisions
}
