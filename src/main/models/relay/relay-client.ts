import type { ServiceInput, ServiceMethod, ServiceOutput } from '#contract/client-services'
import { errorMessage } from '#contract/errors'
import type { RelayPart, RelayRequest, RelaySetup } from '#contract/relay'
import { logged } from '../../system/log'

/** A reply that is under way outlasts a short drop of the link, so that it is not paid for twice. */
const GRACE_MS = 30_000
const AWAY: RelayPart = { type: 'failure', kind: 'away', detail: '' }

/** The services of one client, and whether it can be reached. */
export interface RelayServices {
  readonly isAway: boolean
  readonly isClosed: boolean
  onChange(listener: () => void): unknown
  call<Name extends ServiceMethod>(name: Name, input: ServiceInput<Name>): Promise<ServiceOutput<Name>>
}

interface OpenRequest {
  output: ReadableStreamDefaultController<RelayPart>
  /** Resolves when the client has taken the request, or has failed to. */
  taken: Promise<unknown>
}

/** A host's view of one client that relays, with the requests that it has been given. */
export class RelayClient {
  /** Absent until the client has described its providers. */
  setup: RelaySetup | undefined
  readonly #open = new Map<string, OpenRequest>()
  #grace: NodeJS.Timeout | undefined

  constructor(readonly services: RelayServices) {
    services.onChange(() => {
      clearTimeout(this.#grace)
      if (services.isClosed) this.giveUp()
      else if (services.isAway) this.#grace = setTimeout(() => this.giveUp(), GRACE_MS).unref()
    })
  }

  /** Costs one round trip, since the client pushes the whole response. */
  send(request: RelayRequest, signal: AbortSignal): AsyncIterator<RelayPart, void> {
    const { id } = request
    const fail = (error: unknown): void =>
      this.#cancel(
        id,
        this.services.isAway ? AWAY : { type: 'failure', kind: 'unreachable', detail: errorMessage(error) },
      )
    signal.addEventListener('abort', () => fail(signal.reason))
    const taken = this.services.call('relay.request', request).catch(fail)
    return new ReadableStream<RelayPart>({
      start: (output) => void this.#open.set(id, { output, taken }),
    }).values()
  }

  receive(id: string, part: RelayPart): void {
    this.#open.get(id)?.output.enqueue(part)
    if (part.type === 'end' || part.type === 'failure') this.#open.delete(id)
  }

  /** Ends the open requests, so that they are sent again through whichever client is there next. */
  giveUp(): void {
    for (const id of this.#open.keys()) this.#cancel(id, AWAY)
  }

  #cancel(id: string, last: RelayPart): void {
    const taken = this.#open.get(id)?.taken
    this.receive(id, last)
    // A short message can overtake a long one on the link.
    taken
      ?.then(() => this.services.isClosed || this.services.call('relay.cancel', { id }))
      .catch(logged('cancel a relayed request'))
  }
}
