import { setTimeout as delay } from 'node:timers/promises'
import { z } from 'zod'
import { lockSession } from '../history/session-lock'
import { Locks } from '../system/fs/locks'
import { type Move, withMovedKeys } from '../system/fs/moves'
import { processIdentitySchema } from '../system/process/process-identity'
import { sha256 } from '../system/storage/blobs'
import type { StoragePaths } from '../system/storage/paths'
import { VersionedJsonFile } from '../system/storage/versioned-json'
import { freePorts, type Ports } from './ports'

const RETRY_MS = 50

const port = z.number().int().min(1).max(65_535)

export const worktreeRecordSchema = z.object({
  ports: z.tuple([port, port]),
  base: z.string().nullable().optional(),
  trial: z.string().optional(),
  /** The ignored files that it was given, relative to its top. */
  copied: z.array(z.string()).optional(),
  /** By path, the uncommitted files that were taken along: their versions on disk and in the index. */
  taken: z.record(z.string(), z.array(z.string())).optional(),
  /** Files that were made during a merge. They stay out of commits until they are chosen. */
  leftOut: z.array(z.string()).optional(),
  setup: z
    .object({
      command: z.string(),
      status: z.enum(['running', 'passed', 'failed', 'interrupted']),
      exitCode: z.number().nullable(),
      /** The Coppice process that runs it. */
      owner: processIdentitySchema.optional(),
      /** It was interrupted by Coppice closing, and not by the user. */
      isCutShort: z.boolean().optional(),
    })
    .optional(),
})
export type WorktreeRecord = z.infer<typeof worktreeRecordSchema>

const commandsSchema = z.object({ setup: z.string().optional(), check: z.string().optional() })
export type RememberedCommands = z.infer<typeof commandsSchema>

const schema = z.object({
  version: z.literal(1),
  /** By project folder. */
  projects: z.record(z.string(), commandsSchema),
  /** By the top of the checkout. */
  worktrees: z.record(z.string(), worktreeRecordSchema),
})
type Stored = z.infer<typeof schema>

/** What git does not know about the worktrees of all projects. Several processes may use it at once. */
export class WorktreeRecords {
  readonly #file: VersionedJsonFile<Stored>
  readonly #lockFolder: string
  readonly #locks = new Locks()

  constructor(storage: StoragePaths, onSetAside: (file: string) => void) {
    const empty: Stored = { version: 1, projects: {}, worktrees: {} }
    this.#file = new VersionedJsonFile({ file: storage.own('worktrees.json'), schema, empty, onSetAside })
    this.#lockFolder = storage.own('claims')
  }

  /** Runs work that shares a key one piece at a time, across processes. */
  exclusively<Value>(key: string, work: () => Promise<Value>): Promise<Value> {
    return this.#locks.hold([key], async () => {
      const name = `worktrees-${sha256(key).slice(0, 16)}`
      let lock = await lockSession(this.#lockFolder, name)
      while (!lock) lock = await delay(RETRY_MS).then(() => lockSession(this.#lockFolder, name))
      try {
        return await work()
      } finally {
        await lock.release()
      }
    })
  }

  async readCommands(origin: string): Promise<RememberedCommands> {
    return (await this.#file.read()).projects[origin] ?? {}
  }

  async remember(origin: string, commands: RememberedCommands): Promise<void> {
    await this.#change(({ projects }) => ({
      projects: { ...projects, [origin]: { ...projects[origin], ...commands } },
    }))
  }

  async find(top: string): Promise<WorktreeRecord | undefined> {
    return (await this.#file.read()).worktrees[top]
  }

  /** A worktree that is new to us gets its ports here. */
  async get(top: string): Promise<WorktreeRecord> {
    return (await this.find(top)) ?? this.#put(top, (known) => known ?? {})
  }

  /** Replaces what an earlier worktree at that path left. The ports that it names are kept if they are free. */
  begin(top: string, record: Partial<WorktreeRecord>): Promise<WorktreeRecord> {
    return this.#put(top, () => record)
  }

  async update(top: string, change: Partial<Omit<WorktreeRecord, 'ports'>>): Promise<void> {
    await this.#put(top, (known) => ({ ...known, ...change }))
  }

  async remove(top: string): Promise<void> {
    await this.#change(({ worktrees: { [top]: _removed, ...worktrees } }) => ({ worktrees }))
  }

  async move(moves: readonly Move[]): Promise<void> {
    await this.#change(({ projects, worktrees }) => ({
      projects: withMovedKeys(moves, projects),
      worktrees: withMovedKeys(moves, worktrees),
    }))
  }

  #put(
    top: string,
    next: (known: WorktreeRecord | undefined) => Partial<WorktreeRecord>,
  ): Promise<WorktreeRecord> {
    return this.exclusively('records', async () => {
      const { [top]: known, ...others } = (await this.#file.read()).worktrees
      const wanted = next(known)
      const taken = new Set(Object.values(others).flatMap((other) => other.ports))
      const ports: Ports = known?.ports ?? (await freePorts(top, taken, wanted.ports))
      const record = { ...wanted, ports }
      await this.#file.update((stored) => ({ ...stored, worktrees: { ...others, [top]: record } }))
      return record
    })
  }

  #change(change: (stored: Stored) => Partial<Stored>): Promise<unknown> {
    return this.exclusively('records', () =>
      this.#file.update((stored) => ({ ...stored, ...change(stored) })),
    )
  }
}
