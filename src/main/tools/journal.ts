import type { EntryBody } from '#contract/entries'
import { type FileChange, isSameState } from '#contract/journal'
import type { Effect } from '../permissions/effects'
import type { BlobStore } from '../system/blobs'
import { captureState } from '../workspace/file-state'
import type { ChangeTracker } from '../workspace/tracking/tracker'
import type { ToolOutput } from './tool'

export interface JournalOptions {
  tracker: ChangeTracker
  blobs: BlobStore
  record(body: EntryBody): Promise<void>
}

/** Logs what a session's calls change. */
export class Journal {
  readonly #options: JournalOptions

  constructor(options: JournalOptions) {
    this.#options = options
  }

  /** Runs an approved call between a look at what it may change and another. */
  around(callId: string, effects: readonly Effect[], run: () => Promise<ToolOutput>): Promise<ToolOutput> {
    const { tracker, blobs } = this.#options
    const paths = effects.flatMap((effect) => (effect.kind === 'write' ? [effect.path] : []))

    return tracker.writing(paths, async () => {
      const earlier = await Promise.all(
        paths.map(async (path) => ({ path, before: await captureState(path, blobs) })),
      )
      const output = await run()
      const files: FileChange[] = []
      for (const { path, before } of earlier) {
        const after = await captureState(path, blobs)
        if (!isSameState(before, after)) files.push({ path, before, after })
      }
      if (files.length > 0)
        await this.#options.record({ type: 'changes', callId, by: 'tool', files, gaps: [] })
      return output
    })
  }
}
