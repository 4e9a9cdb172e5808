import { setImmediate as nextTurn } from 'node:timers/promises'
import { BUFFER_BYTES, type Frame, MAX_FRAME_BYTES, ProtocolError, type Wire } from './wire'

export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024
/** Large messages wait while this much is unacknowledged, so no other message queues behind more than this. */
const WINDOW_BYTES = 1024 * 1024
const ACKNOWLEDGE_BYTES = 64 * 1024
/** Counted for each frame, so that very many empty frames also reach the limit. */
const FRAME_COST = 256

interface Outgoing extends Frame {
  /** On a message's last frame, what the whole message takes of the buffer. Otherwise 0. */
  cost: number
  canWithdraw: boolean
}

export interface SendOptions {
  /** Messages of other lanes may overtake a large message. A message without a lane is never overtaken. */
  lane?: string
  canWithdraw?: boolean
}

const measure = (frames: readonly { payload: Buffer }[]): number =>
  frames.reduce((sum, { payload }) => sum + payload.length + FRAME_COST, 0)

/**
 * Delivers each message exactly once over a series of wires. Both ends count the frames, and keep each frame until it
 * is acknowledged. A new wire starts with the other end's count, and repeats what is missing.
 */
export class Channel {
  #wire: Wire | undefined
  #nextId = 0
  #acknowledged = 0
  /** The frames that follow the acknowledged ones. */
  readonly #sent: Outgoing[] = []
  #sentBytes = 0
  /** The frames that wait for room in the window. The lanes take turns. */
  readonly #lanes = new Map<string, Outgoing[]>()
  #keptBytes = 0
  #received = 0
  #bytesToAcknowledge = 0
  /** The parts of unfinished messages, by id. */
  readonly #parts = new Map<number, Frame[]>()
  #partBytes = 0

  constructor(private readonly onMessage: (text: string) => void) {}

  /** The count for a greeting. It stays valid while there is no wire. */
  get received(): number {
    return this.#received
  }

  /** False if the message is too large, or the buffer is full. Nothing is sent then. */
  send(text: string, { lane, canWithdraw = false }: SendOptions = {}): boolean {
    const bytes = Buffer.from(text)
    const count = Math.max(1, Math.ceil(bytes.length / MAX_FRAME_BYTES))
    const cost = bytes.length + count * FRAME_COST
    if (bytes.length > MAX_MESSAGE_BYTES || this.#keptBytes + cost > BUFFER_BYTES) return false
    this.#keptBytes += cost
    const value = (this.#nextId = (this.#nextId + 1) >>> 0)
    const frames = Array.from({ length: count }, (_, index): Outgoing => {
      const payload = bytes.subarray(index * MAX_FRAME_BYTES, (index + 1) * MAX_FRAME_BYTES)
      return index < count - 1
        ? { kind: 'part', value, payload, cost: 0, canWithdraw: false }
        : { kind: 'last', value, payload, cost, canWithdraw }
    })
    const waiting = lane === undefined ? undefined : this.#lanes.get(lane)
    if (waiting) waiting.push(...frames)
    else if (lane !== undefined && count > 1) this.#lanes.set(lane, frames)
    else for (const frame of frames) this.#transmit(frame)
    this.#fillWindow()
    return true
  }

  /** The messages with `canWithdraw` that have not arrived yet will never be delivered. */
  withdraw(): void {
    for (const frame of [this.#sent, ...this.#lanes.values()].flat())
      if (frame.canWithdraw) frame.kind = 'discard'
  }

  /** Uses the wire until it fails or is given up, and returns the reason. `received` is from the other end's greeting. */
  async run(wire: Wire, received: number): Promise<unknown> {
    try {
      this.#forget(received)
      this.#wire = wire
      wire.onHeartbeat = () => this.#acknowledge()
      for (const frame of this.#sent) wire.write(frame)
      this.#fillWindow()
      for (;;) {
        const frame = await wire.read()
        if (this.#wire !== wire) return new Error('The connection was closed.')
        // One message for each turn of the event loop, so that a flood fills the stream and not the memory.
        if (this.#receive(frame)) await nextTurn()
      }
    } catch (error) {
      return error
    } finally {
      wire.close()
      if (this.#wire === wire) this.#wire = undefined
    }
  }

  /** Closes the wire. Nothing more is taken from it. */
  hangUp(): void {
    this.#wire?.close()
    this.#wire = undefined
  }

  #transmit(frame: Outgoing): void {
    this.#sent.push(frame)
    this.#sentBytes += measure([frame])
    this.#wire?.write(frame)
  }

  #fillWindow(): void {
    // A lane that is put back comes last, in this same loop.
    for (const [lane, frames] of this.#lanes) {
      if (this.#sentBytes >= WINDOW_BYTES) return
      const frame = frames.shift()
      this.#lanes.delete(lane)
      if (frames.length > 0) this.#lanes.set(lane, frames)
      if (frame) this.#transmit(frame)
    }
  }

  #forget(received: number): void {
    const count = received - this.#acknowledged
    if (count < 0 || count > this.#sent.length) throw new ProtocolError('a wrong count of messages')
    const frames = this.#sent.splice(0, count)
    this.#acknowledged = received
    this.#sentBytes -= measure(frames)
    for (const { cost } of frames) this.#keptBytes -= cost
  }

  #acknowledge(): void {
    this.#bytesToAcknowledge = 0
    this.#wire?.write({ kind: 'acknowledge', value: this.#received, payload: Buffer.alloc(0) })
  }

  /** Whether the frame ended a message. */
  #receive(frame: Frame): boolean {
    if (frame.kind === 'greeting') throw new ProtocolError('a second greeting')
    if (frame.kind === 'acknowledge') {
      this.#forget(frame.value)
      this.#fillWindow()
      return false
    }
    this.#received++
    this.#bytesToAcknowledge += measure([frame])
    if (this.#bytesToAcknowledge >= ACKNOWLEDGE_BYTES) this.#acknowledge()

    const parts = this.#parts.get(frame.value) ?? []
    parts.push(frame)
    this.#parts.set(frame.value, parts)
    this.#partBytes += measure([frame])
    if (this.#partBytes > BUFFER_BYTES) throw new ProtocolError('a message that is too large')
    if (frame.kind === 'part') return false
    this.#parts.delete(frame.value)
    this.#partBytes -= measure(parts)
    if (frame.kind === 'last') this.onMessage(Buffer.concat(parts.map(({ payload }) => payload)).toString())
    return true
  }
}
