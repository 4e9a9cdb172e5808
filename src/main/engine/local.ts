import type { ClientServices } from '#contract/client-services'
import type { EngineClient } from '#contract/engine-client'
import { createEngine, type EngineOptions } from './engine'

/** Starts an engine in this process, for one client. Closing the client closes the engine. */
export function startLocalEngine(options: EngineOptions, services: ClientServices = {}): EngineClient {
  const engine = createEngine(options)
  const connection = engine.connect(services)
  return {
    invoke: (name, input) => connection.invoke(name, input),
    onEvent: (listener) => connection.onEvent(listener),
    close: () => engine.close().finally(() => connection.close()),
  }
}
