import type { Entry, EntryBody } from '#contract/entries'
import { TurnError, errorMessage, CommandError } from '#contract/errors'
import { type SessionLock, lockSession } from '../history/session-lock'
import { recordDamage } from '../history/damage'
import { closingEntries } from '../history/recovery'
import type { SessionLog } from '../history/session-log'
import { Locks } from '../system/fs/locks'

/** The one writer of a session's log. It writes only while this process holds the session's claim. */
export class Recorder {
  readonly log: SessionLog
  readonly #claimFolder: string
  readonly #onEntry: (entry: Entry) => void
  readonly #claiming = new Locks()
  #claim: SessionLock | null = null
  #isHeldElsewhere = false
  /** Logs what a killed process left unlogged, before its turn is closed. */
  recover?: (append: (body: EntryBody) => Promise<void>) => Promise<void>
  #hasFoundDamage = false

  constructor(log: SessionLog, claimFolder: string, onEntry: (entry: Entry) => void) {
    this.log = log
    this.#claimFolder = claimFolder
    this.#onEntry = onEntry
  }

  get isHeldElsewhere(): boolean {
    return this.#isHeldElsewhere
  }

  /** Whether this process was the first to find damage in the log. */
  get hasFoundDamage(): boolean {
    return this.#hasFoundDamage
  }

  /** Takes the session if it is free, catches up with the file, and closes a turn that a crash left open. */
  tryClaim(): Promise<boolean> {
    const { id } = this.log.header
    return this.#claiming.hold([id], async () => {
      if (this.#claim) return true
      const claim = await lockSession(this.#claimFolder, id).catch((error: unknown) => {
        throw new TurnError({ kind: 'storage', detail: errorMessage(error) })
      })
      try {
        for (const entry of await this.log.catchUp()) this.#onEntry(entry)
        if (claim) await this.recover?.(async (body) => this.#onEntry(await this.log.append(body)))
        if (claim)
          for (const body of closingEntries(this.log.path, this.log.isSaved ? 'interrupted' : 'stopped'))
            this.#onEntry(await this.log.append(body))
        for (const entry of claim ? await recordDamage(this.log) : []) {
          this.#hasFoundDamage = true
          this.#onEntry(entry)
        }
      } catch (error) {
        await claim?.release()
        throw error
      }
      this.#claim = claim
      this.#isHeldElsewhere = claim === null
      return claim !== null
    })
  }

  async claim(): Promise<void> {
    if (!this.#claim && !(await this.tryClaim())) throw new CommandError('session-held', this.log.header.id)
  }

  async record(body: EntryBody): Promise<void> {
    await this.append(body)
  }

  /** With `parent`, the entry starts a new branch there. */
  async append(body: EntryBody, parent?: string | null): Promise<Entry> {
    await this.claim()
    const entry = await this.log.append(body, parent)
    this.#onEntry(entry)
    return entry
  }

  /** Shows what could not be written, so that a full disk does not fail silently. */
  showUnrecorded(body: EntryBody): void {
    this.#onEntry(this.log.linked(body))
  }

  /** Gives the claim up. A later write takes it again. */
  close(): Promise<void> {
    return this.#claiming.hold([this.log.header.id], async () => {
      const claim = this.#claim
      this.#claim = null
      await this.log.close()
      await claim?.release()
    })
  }
}
