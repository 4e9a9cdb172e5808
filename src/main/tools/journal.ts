import { lstat } from 'node:fs/promises'
import { dirname } from 'node:path'
import type { EntryBody, EntryOf } from '#contract/entries'
import { type FileChange, type FileState, isSameState } from '#contract/journal'
import type { Effect } from '../permissions/effects'
import type { BlobStore } from '../system/blobs'
import { unlessMissing } from '../system/errors'
import { Locks } from '../system/locks'
import { makePrivateFolder } from '../system/private-files'
import { captureState } from '../workspace/file-state'
import type { Findings } from '../workspace/tracking/protocol'
import type { ChangeTracker } from '../workspace/tracking/tracker'
import type { Watch } from '../workspace/tracking/watch'
import type { ToolOutput } from './tool'

export interface JournalOptions {
  tracker: ChangeTracker
  blobs: BlobStore
  /** The ids of the session's background jobs that still run, oldest first. */
  runningJobs(): string[]
  record(body: EntryBody): Promise<void>
}

type Marks = Pick<EntryOf<'changes'>, 'memory' | 'hook'>
type Run = () => Promise<ToolOutput>

/** Outermost first. */
async function missingFoldersAbove(path: string): Promise<string[]> {
  const folder = dirname(path)
  if (folder === path || (await unlessMissing(lstat(folder)))) return []
  return [...(await missingFoldersAbove(folder)), folder]
}

/** Logs what a session's calls change. */
export class Journal {
  readonly #options: JournalOptions
  readonly #watch: Watch
  readonly #looks = new Locks()
  /** The call that started each background job. */
  readonly #jobCalls = new Map<string, string>()
  /** The call under which changes between calls are logged: that of the newest running job. */
  #jobCall = ''
  #isCommandRunning = false

  constructor(options: JournalOptions) {
    this.#options = options
    this.#watch = options.tracker.watch()
  }

  /** Runs an approved call between a look at what it may change and another. */
  around(callId: string, effects: readonly Effect[], signal: AbortSignal, run: Run): Promise<ToolOutput> {
    if (effects.some(({ kind }) => kind === 'command' || kind === 'opaque')) {
      return this.#inOrder(() => this.#aroundCommand(callId, signal, run))
    }
    const paths = effects.flatMap((effect) => (effect.kind === 'write' ? [effect.path] : []))
    return paths.length > 0 ? this.#aroundWrite(callId, paths, run) : run()
  }

  aroundHooks<Value>(callId: string, signal: AbortSignal, run: () => Promise<Value>): Promise<Value> {
    return this.#inOrder(() => this.#aroundCommand(callId, signal, run, { hook: true }))
  }

  /** The same for a write to a memory file, which is the user's alone to read. */
  async aroundMemory(callId: string, path: string, run: Run): Promise<ToolOutput> {
    await makePrivateFolder(dirname(path))
    return this.#aroundWrite(callId, [path], run, { memory: true })
  }

  /** Logs what has changed between calls while one of the session's background jobs ran. */
  async settle(): Promise<void> {
    // The look at the end of the command will find it.
    if (this.#isCommandRunning) return
    await this.#inOrder(async () => {
      if (!this.#watch.isFollowingJobs) return
      const callId = this.#jobCall
      await this.#log(callId, 'job', await this.#watch.lookAtJobs(this.#noteJobs()))
    })
  }

  #inOrder<Value>(work: () => Promise<Value>): Promise<Value> {
    return this.#looks.hold(['watch'], work)
  }

  /** Says whether any job runs. */
  #noteJobs(): boolean {
    const newest = this.#options.runningJobs().at(-1)
    if (newest !== undefined) this.#jobCall = this.#jobCalls.get(newest) ?? this.#jobCall
    return newest !== undefined
  }

  async #aroundCommand<Value>(
    callId: string,
    signal: AbortSignal,
    run: () => Promise<Value>,
    marks: Marks = {},
  ): Promise<Value> {
    const byJobs = await this.#watch.beginCommand(signal)
    this.#isCommandRunning = true
    try {
      await this.#log(this.#jobCall, 'job', byJobs)
      return await run()
    } finally {
      this.#isCommandRunning = false
      for (const id of this.#options.runningJobs())
        if (!this.#jobCalls.has(id)) this.#jobCalls.set(id, callId)
      await this.#log(callId, 'command', await this.#watch.endCommand(this.#noteJobs()), marks)
    }
  }

  #aroundWrite(callId: string, paths: readonly string[], run: Run, marks: Marks = {}): Promise<ToolOutput> {
    const { tracker, blobs } = this.#options
    return tracker.writing(paths, async () => {
      const earlier = new Map<string, FileState>()
      for (const path of paths) {
        const state = await captureState(path, blobs)
        if (!state) for (const folder of await missingFoldersAbove(path)) earlier.set(folder, null)
        earlier.set(path, state)
      }
      const output = await run()
      const files: FileChange[] = []
      for (const [path, before] of earlier) {
        const after = await captureState(path, blobs)
        if (!isSameState(before, after)) files.push({ path, before, after })
      }
      await this.#log(callId, 'tool', { files, gaps: [] }, marks)
      return output
    })
  }

  async #log(
    callId: string,
    by: EntryOf<'changes'>['by'],
    { files, gaps }: Findings,
    marks: Marks = {},
  ): Promise<void> {
    if (files.length + gaps.length > 0)
      await this.#options.record({ type: 'changes', callId, by, files, gaps, ...marks })
  }
}
