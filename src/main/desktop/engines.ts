import type { ClientServices } from '#contract/client-services'
import type { EngineClient } from '#contract/engine-client'
import type { AppEvent } from '#contract/events'
import { logged } from '../system/log'

/** The machine that a project is on. `undefined` is this one. */
export type Host = string | undefined

/** Starts or reaches the engine of a host. */
export type Connect = (host: Host, services: ClientServices) => Promise<EngineClient>

export interface EnginesOptions {
  connect: Connect
  createServices(host: Host): ClientServices
  onEvent(host: Host, event: AppEvent): void
}

/** One connection for each host, made on first use. */
export class Engines {
  readonly #clients = new Map<Host, Promise<EngineClient>>()

  constructor(private readonly options: EnginesOptions) {}

  /** Sends commands to a host's engine, in the order of the calls. */
  on(host: Host): Pick<EngineClient, 'invoke'> {
    return { invoke: async (name, input) => (await this.connect(host)).invoke(name, input) }
  }

  get local(): Pick<EngineClient, 'invoke'> {
    return this.on(undefined)
  }

  /** A host that could not be reached is tried again by the next call. */
  connect(host: Host): Promise<EngineClient> {
    let client = this.#clients.get(host)
    if (!client) {
      client = this.options.connect(host, this.options.createServices(host)).then((engine) => {
        engine.onEvent((event) => this.options.onEvent(host, event))
        return engine
      })
      this.#clients.set(host, client)
      client.catch(() => this.#clients.delete(host))
    }
    return client
  }

  /** Does the work on each engine that is connected. An engine that fails is logged and left out. */
  async each<Value>(action: string, work: (engine: EngineClient) => Promise<Value>): Promise<Value[]> {
    const results = await Promise.all(
      [...this.#clients.values()].map((client) => client.then(work).catch(logged(action))),
    )
    return results.filter((result) => result !== undefined)
  }
}
