import type { Duplex } from 'node:stream'
import { z } from 'zod'
import { PROTOCOL_VERSION } from '#contract/engine-client'
import { errorMessage } from '#contract/errors'
import { logError } from '../../system/log'
import { type Hello, helloSchema, Wire } from '../link/wire'
import { describeMismatch } from '../serve'
import { ClientLink } from './client-link'
import type { Engines } from './engines'

const MAX_REASONS = 100
const versionSchema = z.object({ protocolVersion: z.unknown() })

/** The links of all clients. Each new stream starts one, or resumes one. */
export class Links {
  readonly #links = new Map<string, ClientLink>()
  /** Why the latest links ended, by id. */
  readonly #reasons = new Map<string, string>()
  readonly #wires = new Set<Wire>()

  constructor(private readonly engines: Engines) {}

  /** `away` means that no client is connected, and that one may still resume. */
  get presence(): 'connected' | 'away' | 'none' {
    if (this.#wires.size > 0) return 'connected'
    return this.#links.size > 0 ? 'away' : 'none'
  }

  /** Resolves when the stream has ended. Never rejects. */
  async accept(stream: Duplex): Promise<void> {
    const wire = new Wire(stream)
    this.#wires.add(wire)
    try {
      const greeting = await wire.readGreeting().catch(() => undefined)
      if (greeting === undefined) return wire.close()
      const { protocolVersion } = versionSchema.parse(greeting)
      if (protocolVersion !== PROTOCOL_VERSION) return wire.refuse(describeMismatch(protocolVersion))
      const hello = helloSchema.parse(greeting)
      const link = this.#links.get(hello.id) ?? (hello.stream === 0 ? this.#start(hello) : undefined)
      if (link) await link.resume(wire, hello)
      else
        wire.refuse(
          this.#reasons.get(hello.id) ?? 'The engine on the host has stopped since the connection dropped.',
        )
    } catch (error) {
      logError('accept a link', error)
      wire.refuse(errorMessage(error))
    } finally {
      this.#wires.delete(wire)
    }
  }

  close(): void {
    for (const link of this.#links.values()) link.hangUp()
    for (const wire of this.#wires) wire.close()
  }

  #start(hello: Hello): ClientLink {
    const link = new ClientLink(hello, this.engines, (reason) => {
      this.#links.delete(hello.id)
      this.#reasons.set(hello.id, reason)
      for (const id of [...this.#reasons.keys()].slice(0, -MAX_REASONS)) this.#reasons.delete(id)
    })
    if (!hello.unattended) for (const other of this.#links.values()) other.noteNewClient()
    this.#links.set(hello.id, link)
    return link
  }
}
