import type { EngineCommandName } from '#contract/commands'
import { CommandError, errorMessage } from '#contract/errors'
import { logged, logInfo } from '../../system/log'
import type { Connection } from '../connection'
import type { Engine } from '../engine'
import { CLOSE, createLinkPeer, DETACH } from '../link/peer'
import { type Hello, ProtocolError, type Wire } from '../link/wire'
import { proxyServices } from '../serve'
import type { Engines } from './engines'

/** A service call that was under way at a cut gets this long to be resumed, before it fails. */
const GRACE_MS = 10_000
/** How long a link can be resumed. Nobody comes back to an unattended run that was killed, so its limit is short. */
const RESUME_MS = 60 * 60_000
const UNATTENDED_RESUME_MS = 10 * 60_000

/** Model requests wait for the client. Other services must not keep the agent waiting. */
const waitsForClient = (method: string): boolean => method.startsWith('relay.')

/** The host's end of one client's link, across all of its streams. */
export class ClientLink {
  readonly #engine: Engine
  readonly #connection: Connection
  readonly #rpc = createLinkPeer({
    onRequest: (method, params) => this.#run(method, params),
    onNotification: () => undefined,
    canWithdraw: (method) => !waitsForClient(method),
    onOverflow: () => this.#end('More happened on the host than it could keep for this connection.'),
  })
  /** Each fails one service call that does not wait for the client. */
  readonly #calls = new Set<(error: CommandError) => void>()
  #wire: Wire | undefined
  #stream = -1
  #timers: NodeJS.Timeout[] = []
  #isPastGrace = false
  /** When another client last started a link. */
  #joinedAt = 0
  #leaving: Promise<void> | undefined
  #hasEnded = false

  constructor(
    private readonly hello: Hello,
    private readonly engines: Engines,
    /** `reason` is for the client, should it come back. */
    private readonly onEnd: (reason: string) => void,
  ) {
    this.#engine = engines.open(hello)
    this.#connection = this.#engine.connect(
      proxyServices(hello.services, (method, input) => this.#call(method, input)),
    )
    this.#connection.onEvent((event) => this.#hasEnded || this.#rpc.peer.notify('event', event))
  }

  /** Continues on a new stream, and resolves when that stream has ended. */
  async resume(wire: Wire, { stream, received }: Hello): Promise<void> {
    // A stream that the client has given up can arrive after the stream that replaced it.
    if (stream <= this.#stream) return wire.close()
    const { channel } = this.#rpc
    channel.hangUp()
    this.#timers.forEach(clearTimeout)
    this.#stream = stream
    this.#wire = wire
    this.#isPastGrace = false
    wire.greet({ received: channel.received })
    const running = channel.run(wire, received)
    if (!this.#leaving) this.#connection.setAway(false)
    const error = await running
    if (this.#wire !== wire || this.#hasEnded) return
    if (error instanceof ProtocolError) return this.#end(errorMessage(error))
    if (this.#leaving) return this.#end('This connection has been closed.')
    this.#connection.setAway(true)
    this.#timers = [
      setTimeout(() => this.#endGrace(), GRACE_MS),
      setTimeout(
        () => this.#end('The connection was down for too long to be resumed.'),
        this.hello.unattended ? UNATTENDED_RESUME_MS : RESUME_MS,
      ),
    ]
  }

  /** An app that was killed comes back with a new link. The turns that wait for its old link must move to the new one. */
  noteNewClient(): void {
    this.#joinedAt = Date.now()
    this.#endIfReplaced()
  }

  /** For when the process exits. */
  hangUp(): void {
    this.#hasEnded = true
    this.#timers.forEach(clearTimeout)
    this.#rpc.channel.hangUp()
    this.#failCalls()
  }

  async #run(method: string, params: unknown): Promise<unknown> {
    if (method === CLOSE || method === DETACH) return this.#leave(method === CLOSE)
    return this.#connection.invoke(method as EngineCommandName, params ?? {})
  }

  #call(method: string, input: object): Promise<unknown> {
    const reply = this.#rpc.peer.request(method, input)
    if (waitsForClient(method)) return reply
    return new Promise((resolve, reject) => {
      this.#calls.add(reject)
      void reply.then(resolve, reject).finally(() => this.#calls.delete(reject))
    })
  }

  #endGrace(): void {
    this.#isPastGrace = true
    // A click that the agent was told has failed must not happen an hour later.
    this.#rpc.channel.withdraw()
    for (const fail of this.#calls) fail(describeCut())
    this.#calls.clear()
    this.#endIfReplaced()
  }

  #endIfReplaced(): void {
    if (this.#isPastGrace && !this.hello.unattended && this.#joinedAt >= (this.#wire?.lastHeard ?? 0))
      this.#end('Another connection to this host took over while this one was down.')
  }

  #failCalls(): void {
    this.#rpc.peer.end(describeCut)
  }

  #leave(stopsWork: boolean): Promise<void> {
    this.#leaving ??= (stopsWork ? this.#connection.close() : this.#connection.detach()).finally(() =>
      this.engines.release(this.#engine),
    )
    this.#failCalls()
    return this.#leaving
  }

  #end(reason: string): void {
    if (this.#hasEnded) return
    logInfo(`A link has ended. ${reason}`)
    this.hangUp()
    this.onEnd(reason)
    void this.#leave(false).catch(logged('end a link'))
  }
}

function describeCut(): CommandError {
  return new CommandError(
    'internal',
    'The connection to the user’s computer dropped before it answered. The action may have run.',
  )
}
