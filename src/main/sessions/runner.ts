import { randomUUID } from 'node:crypto'
import type { GoalEntry } from '#contract/goals'
import type { QueuedMessage, ReturnedMessage } from '#contract/events'
import { listImages, type Part, joinText } from '#contract/messages'
import { CommandError, errorMessage } from '#contract/errors'
import type { Interruption } from '../agent/loop'
import { latest } from '../history/queries'
import { Locks } from '../system/fs/locks'
import { logError } from '../system/log'
import type { Recorder } from './recorder'

/** How a turn begins: with a message from the user, by continuing from where the last one ended, or after a job's end. */
export type Opening = ({ kind: 'message'; parts: Part[] } | { kind: 'continue' } | { kind: 'wake' }) & {
  /** The goal that begins with the turn. */
  goal?: GoalEntry
}

interface RunnerOptions {
  /** The queue is saved in the log. */
  recorder: Recorder
  /** Logs the opening. When this rejects, no turn starts. */
  open(opening: Opening): Promise<void>
  /** Never rejects. Says whether the turn ran to its natural end. */
  work(opening: Opening, signal: AbortSignal): Promise<boolean>
  /** Whether a job that the agent waits for has ended. */
  shouldWake(): boolean
  /** The user has stopped the agent, or a turn could not start. */
  onStop(): void
  onChange(): void
  onIdle(): void
}

/** What a queued command does in its turn: work in a turn's place, the start of a turn, or what only a window can do. */
export type QueuedCommand =
  { run(signal: AbortSignal): Promise<unknown> } | { open(): Promise<Opening> } | 'in-window'

interface Queued extends Pick<ReturnedMessage, 'isDue' | 'refusal'> {
  id: string
  /** A message, or a command as it was typed. */
  parts: Part[]
  /** It is not logged, since after a restart the whole queue goes back to the user. */
  command?: QueuedCommand
  /** The turn before the message did not finish, so the message goes back to the user and is never sent. */
  isReturned?: boolean
}

interface Work {
  since: number
  controller: AbortController
  finished: Promise<void>
}

function toRefusal(error: unknown): Queued['refusal'] {
  if (error instanceof CommandError) return { code: error.code, detail: error.detail }
  logError('run a queued command', error)
  return { code: 'internal', detail: errorMessage(error) }
}

/** Decides when a session works: one turn at a time, with steering, stopping and the queue. */
export class Runner {
  readonly #commands = new Locks()
  #work: Work | null = null
  #queue: Queued[]

  constructor(private readonly options: RunnerOptions) {
    const { entries, header } = options.recorder.log
    // A fork copies the entries of the original's queue, which is not its own.
    const saved = latest(entries, 'queue', ({ at }) => at > header.createdAt)?.messages ?? []
    this.#queue = saved.map((parts) => ({ id: randomUUID(), parts, isReturned: true }))
  }

  get workingSince(): number | null {
    return this.#work?.since ?? null
  }

  /** The signal of the running turn. */
  get signal(): AbortSignal | undefined {
    return this.#work?.controller.signal
  }

  get queue(): QueuedMessage[] {
    const waiting = this.#queue.filter(({ isReturned }) => !isReturned)
    return waiting.map(({ id, parts }) => ({
      id,
      text: joinText(parts),
      imageCount: listImages(parts).length,
    }))
  }

  /** Returned messages stay in the log until the message box has them and calls `unqueue`. */
  get returned(): ReturnedMessage[] {
    const returned = this.#queue.filter(({ isReturned }) => isReturned)
    return returned.map(({ id, parts, isDue, refusal }) => ({
      id,
      text: joinText(parts),
      images: listImages(parts),
      ...(isDue && { isDue }),
      ...(refusal && { refusal }),
    }))
  }

  send(parts: Part[], when: 'now' | 'queue', goal?: GoalEntry): Promise<void> {
    return this.#inOrder(async () => {
      if (this.#work && when === 'queue') return this.#setQueue([...this.#queue, { id: randomUUID(), parts }])
      await this.#interrupt('steer')
      await this.#start({ kind: 'message', parts, goal })
    })
  }

  /** In an idle session the command's turn comes at once. */
  queueCommand(parts: Part[], command: QueuedCommand): Promise<void> {
    return this.#inOrder(async () => {
      const queued = { id: randomUUID(), parts, command }
      await this.#setQueue([...this.#queue, queued])
      if (!this.#work) await this.#startQueued(queued)
    })
  }

  continue(goal?: GoalEntry): Promise<void> {
    return this.#inOrder(async () => {
      if (!this.#work) await this.#start({ kind: 'continue', goal })
    })
  }

  /** Starts a turn if the session is idle and has a reason to wake. */
  wake(): Promise<void> {
    return this.#inOrder(async () => {
      if (!this.#work && this.options.shouldWake()) await this.#start({ kind: 'wake' })
    })
  }

  /** Work that takes a turn's place: Stop and a new message interrupt it, and the queue waits for it. */
  async betweenTurns<Value>(work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    const { outcome } = await this.#inOrder(async () => {
      if (this.#work) throw new CommandError('turn-running', '')
      const controller = new AbortController()
      const working = work(controller.signal)
      const settled = Promise.allSettled([working]).then(() => true)
      this.#track(controller, settled)
      return { outcome: working }
    })
    return outcome
  }

  stop(): Promise<void> {
    return this.whileStopped(async () => undefined)
  }

  /** Stops the turn, and lets no other start before `work` is done. */
  whileStopped<Value>(work: () => Promise<Value>): Promise<Value> {
    return this.#inOrder(async () => {
      await this.#interrupt('stop')
      this.options.onStop()
      this.#becomeIdle()
      return work()
    })
  }

  unqueue(id: string): Promise<Part[] | null> {
    return this.#inOrder(async () => {
      const message = this.#queue.find((queued) => queued.id === id)
      await this.#setQueue(this.#queue.filter((queued) => queued !== message))
      return message?.parts ?? null
    })
  }

  async #setQueue(queue: Queued[]): Promise<void> {
    await this.options.recorder.record({ type: 'queue', messages: queue.map(({ parts }) => parts) })
    this.#queue = queue
    this.options.onChange()
  }

  #inOrder<Value>(command: () => Promise<Value>): Promise<Value> {
    return this.#commands.hold(['session'], command)
  }

  /** Leaves `#work` set, so that the session never looks idle between two turns. */
  async #interrupt(reason: Interruption): Promise<void> {
    this.#work?.controller.abort(reason)
    await this.#work?.finished
  }

  async #start(opening: Opening): Promise<void> {
    try {
      await this.options.open(opening)
    } catch (error) {
      this.options.onStop()
      this.#becomeIdle()
      throw error
    }
    const controller = new AbortController()
    this.#track(controller, this.options.work(opening, controller.signal))
  }

  #track(controller: AbortController, work: Promise<boolean>): void {
    const finished = work.then((isDone) => {
      if (!isDone && controller.signal.reason !== 'steer') this.#returnQueue()
      void this.#inOrder(() => this.#startNext(controller.signal, isDone))
    })
    this.#work = { since: Date.now(), controller, finished }
    this.options.onChange()
  }

  async #startNext(ended: AbortSignal, isDone: boolean): Promise<void> {
    // Whoever interrupted the turn has decided what comes next.
    if (ended.aborted) return
    const next = this.#queue.find(({ isReturned }) => !isReturned)
    if (!isDone || (!next && !this.options.shouldWake())) return this.#becomeIdle()
    try {
      if (!next) return await this.#start({ kind: 'wake' })
      await this.#startQueued(next)
    } catch (error) {
      // The log cannot be written. The message goes back to the user, or its turn reports the failure.
      logError('start the next turn', error)
    }
  }

  async #startQueued(next: Queued): Promise<void> {
    const { command, parts } = next
    if (command === 'in-window') return this.#giveBack(next, { isDue: true })
    if (command && 'run' in command) return this.#runQueued(next, command)
    try {
      await this.#start(command ? await command.open() : { kind: 'message', parts })
    } catch (error) {
      if (!command) throw error
      return this.#giveBack(next, { refusal: toRefusal(error) })
    }
    await this.#removeStarted(next)
  }

  async #runQueued(next: Queued, command: Extract<QueuedCommand, { run: unknown }>): Promise<void> {
    const controller = new AbortController()
    const removing = this.#removeStarted(next)
    const running = removing.then(() => command.run(controller.signal))
    const isDone = running.then(
      () => !controller.signal.aborted,
      (error: unknown) => {
        this.#queue = [{ ...next, isReturned: true, refusal: toRefusal(error) }, ...this.#queue]
        return false
      },
    )
    this.#track(controller, isDone)
    await removing
  }

  #removeStarted(started: Queued): Promise<void> {
    this.#queue = this.#queue.filter((queued) => queued !== started)
    return this.#setQueue(this.#queue)
  }

  /** What waits behind the command goes back to the user too, since it was meant to follow. */
  #giveBack(next: Queued, reason: Pick<Queued, 'isDue' | 'refusal'>): void {
    Object.assign(next, reason)
    this.#returnQueue()
    if (this.#work) this.#becomeIdle()
    else this.options.onChange()
  }

  #returnQueue(): void {
    for (const queued of this.#queue) queued.isReturned = true
  }

  #becomeIdle(): void {
    if (!this.#work) return
    this.#returnQueue()
    this.#work = null
    this.options.onIdle()
  }
}
