import { invocationOf } from '#contract/calls'
import type { CallOutput, ChangedFile } from '#contract/commands'
import type { Entry } from '#contract/entries'
import { hashIn, isSameState } from '#contract/journal'
import { textOf } from '#contract/messages'
import { Refusal } from '#contract/problems'
import type { FileDiff } from '#contract/questions'
import { findCall, latest, type NetChange, netChanges } from '../history/queries'
import type { BlobStore } from '../system/blobs'
import { shownPath } from '../system/paths'
import { countChanges, fileDiff } from '../workspace/diffs'

/** What the window loads on demand from a session's log. */
export class Review {
  readonly #root: string
  readonly #blobs: BlobStore
  readonly #path: () => readonly Entry[]
  /** The list is asked for after every edit, and only the edited file's counts are new. */
  readonly #counts = new Map<string, Promise<{ added: number; removed: number }>>()

  constructor(root: string, blobs: BlobStore, path: () => readonly Entry[]) {
    this.#root = root
    this.#blobs = blobs
    this.#path = path
  }

  callOutput(callId: string): CallOutput {
    const call = findCall(this.#path(), callId)
    if (!call) throw new Refusal('bad-request', `no call ${callId}`)
    const parts = latest(this.#path(), 'result', (result) => result.callId === callId)?.parts ?? []
    return {
      input: JSON.stringify(invocationOf(call).input, null, 2),
      text: textOf(parts),
      images: parts.filter((part) => part.type === 'image'),
    }
  }

  async changes(): Promise<ChangedFile[]> {
    const files: ChangedFile[] = []
    for (const [file, change] of netChanges(this.#path())) {
      if (isSameState(change.before, change.after)) continue
      const path = shownPath(this.#root, file)
      const key = `${hashIn(change.before)}:${hashIn(change.after)}`
      const counts = this.#counts.get(key) ?? this.#diffOf(path, change).then(countChanges)
      this.#counts.set(key, counts)
      files.push({ path, created: change.before === null, ...(await counts) })
    }
    return files
  }

  async diff(path: string, callId?: string): Promise<FileDiff> {
    const changes = [...netChanges(this.#path(), callId)]
    const change = changes.find(([file]) => shownPath(this.#root, file) === path)?.[1]
    return change ? this.#diffOf(path, change) : { kind: 'missing', path }
  }

  async #diffOf(path: string, change: NetChange): Promise<FileDiff> {
    const [was, is] = [hashIn(change.before), hashIn(change.after)]
    const before = was ? await this.#blobs.get(was) : null
    const after = is ? await this.#blobs.get(is) : null
    const isLost = (was && !before) || (is && !after)
    return isLost ? { kind: 'missing', path } : fileDiff(path, before, after)
  }
}
