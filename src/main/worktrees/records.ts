import { createServer } from 'node:net'
import { setTimeout as delay } from 'node:timers/promises'
import { z } from 'zod'
import { lockSession } from '../history/session-lock'
import { errorCode } from '../system/errors'
import { Locks } from '../system/fs/locks'
import { type Move, withMovedKeys } from '../system/fs/moves'
import { processIdentitySchema } from '../system/process/process-identity'
import { sha256 } from '../system/storage/blobs'
import type { StoragePaths } from '../system/storage/paths'
import { VersionedJsonFile } from '../system/storage/versioned-json'

type Ports = [number, number]

/** Below the ports that any system gives to outgoing connections, and away from the usual servers'. */
const FIRST_PORT = 21_000
const PAIRS = 2000

function canListen(port: number, host: string): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy())
    // Any other error says that the machine has no such address, as without IPv6.
    server.once('error', (error) => resolve(!['EADDRINUSE', 'EACCES'].includes(errorCode(error) ?? '')))
    server.listen({ port, host, exclusive: true }, () => server.close(() => resolve(true)))
  })
}

async function areFree(ports: Ports, taken: ReadonlySet<number>): Promise<boolean> {
  for (const port of ports) {
    if (taken.has(port) || !(await canListen(port, '127.0.0.1')) || !(await canListen(port, '::1')))
      return false
  }
  return true
}

/** The search starts at a place that the folder decides, so an archived worktree's ports tend to stay free. */
export async function freePorts(top: string, taken: ReadonlySet<number>, wanted?: Ports): Promise<Ports> {
  if (wanted && (await areFree(wanted, taken))) return wanted
  const start = Number.parseInt(sha256(top).slice(0, 8), 16)
  for (let step = 0; step < PAIRS; step++) {
    const port = FIRST_PORT + 2 * ((start + step) % PAIRS)
    if (await areFree([port, port + 1], taken)) return [port, port + 1]
  }
  throw new Error(`No ports are free from ${FIRST_PORT} on. Archive some worktrees.`)
}

const RETRY_MS = 50

const port = z.number().int().min(1).max(65_535)

export const worktreeRecordSchema = z.object({
  ports: z.tuple([port, port]),
  base: z.string().nullable().optional(),
  trial: z.string().optional(),
  /** The ignored files that were copied into the worktree, relative to its top. */
  copied: z.array(z.string()).optional(),
  /** By path, the uncommitted files that were taken along: their versions on disk and in the index. */
  taken: z.record(z.string(), z.array(z.string())).optional(),
  /** Files that were made during a merge. They stay out of commits until they are chosen. */
  leftOut: z.array(z.string()).optional(),
  wasMerged: z.boolean().optional(),
  /** The branch has its name from the task's first words, so the small model may give it a better one. */
  isNamedByTask: z.boolean().optional(),
  /** The name that the user or the small model gave the branch. The worktree is shown under it. */
  branch: z.string().optional(),
  setup: z
    .object({
      command: z.string(),
      status: z.enum(['running', 'passed', 'failed', 'interrupted']),
      exitCode: z.number().nullable(),
      /** The Coppice process that runs the set-up. */
      owner: processIdentitySchema.optional(),
      /** The set-up was interrupted by Coppice closing, and not by the user. */
      isCutShort: z.boolean().optional(),
    })
    .optional(),
})
export type WorktreeRecord = z.infer<typeof worktreeRecordSchema>

const commandsSchema = z.object({ setup: z.string().optional(), check: z.string().optional() })
type RememberedCommands = z.infer<typeof commandsSchema>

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

  /** Replaces what an earlier worktree at that path left. The ports in `record` are kept if they are free. */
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
