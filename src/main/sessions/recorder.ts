import type { Entry, EntryBody } from '#contract/entries'
import { TurnError, errorMessage, CommandError } from '#contract/errors'
import { type SessionLock, lockSession } from '../history/session-lock'
import { closingEntries, recordDamage } from '../history/recovery'
import type { SessionLog } from '../history/session-log'
import { Locks } from '../system/fs/locks'
import { Listeners } from '../system/listeners'

interface RecorderOptions {
  log: SessionLog
  lockFolder: string
  /** Logs what a killed process left unlogged, before its turn is closed. */
  recover(append: (body: EntryBody) => Promise<void>): Promise<void>
  onEntry(entry: Entry): void
}

/** The one writer of a session's log. It writes only while this process holds the session lock. */
export class Recorder {
  readonly log: SessionLog
  /** Notified after each entry that this process has appended. */
  readonly appended = new Listeners<Entry>()
  readonly #locking = new Locks()
  #lock: SessionLock | null = null
  #isHeldElsewhere = false
  #hasFoundDamage = false

  constructor(private readonly options: RecorderOptions) {
    this.log = options.log
  }

  get isHeldElsewhere(): boolean {
    return this.#isHeldElsewhere
  }

  /** Whether this process was the first to find damage in the log. */
  get hasFoundDamage(): boolean {
    return this.#hasFoundDamage
  }

  /** Locks the session if it is free, catches up with the file, and closes a turn that a crash left open. */
  tryLock(): Promise<boolean> {
    const { id } = this.log.header
    return this.#locking.hold([id], async () => {
      if (this.#lock) return true
      const lock = await lockSession(this.options.lockFolder, id).catch((error: unknown) => {
        throw new TurnError({ kind: 'storage', detail: errorMessage(error) })
      })
      try {
        for (const entry of await this.log.catchUp()) this.options.onEntry(entry)
        if (lock) await this.#repair()
      } catch (error) {
        await lock?.release()
        throw error
      }
      this.#lock = lock
      this.#isHeldElsewhere = lock === null
      return lock !== null
    })
  }

  async lock(): Promise<void> {
    if (!this.#lock && !(await this.tryLock())) throw new CommandError('session-held', this.log.header.id)
  }

  async record(body: EntryBody): Promise<void> {
    await this.append(body)
  }

  /** With `parent`, the entry starts a new branch there. */
  async append(body: EntryBody, parent?: string | null): Promise<Entry> {
    await this.lock()
    const entry = await this.log.append(body, parent)
    this.options.onEntry(entry)
    this.appended.notify(entry)
    return entry
  }

  async recordAll(bodies: readonly EntryBody[]): Promise<void> {
    for (const body of bodies) await this.append(body)
  }

  /** Shows what could not be written, so that a full disk does not fail silently. */
  showUnrecorded(body: EntryBody): void {
    this.options.onEntry(this.log.linked(body))
  }

  /** Releases the lock. A later write takes it again. */
  close(): Promise<void> {
    return this.#locking.hold([this.log.header.id], async () => {
      const lock = this.#lock
      this.#lock = null
      await this.log.close()
      await lock?.release()
    })
  }

  async #repair(): Promise<void> {
    const { log } = this
    const append = async (body: EntryBody): Promise<void> => this.options.onEntry(await log.append(body))
    await this.options.recover(append)
    for (const body of closingEntries(log.path, log.isSaved ? 'interrupted' : 'stopped')) await append(body)
    for (const entry of await recordDamage(log)) {
      this.#hasFoundDamage = true
      this.options.onEntry(entry)
    }
  }
}
