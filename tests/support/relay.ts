import { onTestFinished } from 'vitest'
import type { ClientServices } from '#contract/client-services'
import type { EngineClient } from '#contract/engine-client'
import { startLocalEngine } from '../../src/main/engine/local'
import { createHostServices } from '../../src/main/remote/host-services'
import { commandsFor } from './commands'
import { environmentOf, startEngine, type World } from './engine'
import { scratchFolder } from './folder'

/** The engine on the user's own machine, with the world's model as its provider. */
export function startLaptop(world: World) {
  const environment = environmentOf({ ...world, home: scratchFolder() })
  const local = startLocalEngine({ environment, unattended: false, loginShell: false, policyFolders: [] })
  onTestFinished(() => local.close())
  return { local, commands: commandsFor(local) }
}

/** An engine on a host. Its own variables name a model that must never be used. */
export async function startHost(world: World) {
  const variables = { OPENAI_API_KEY: 'sk-of-the-host-123456', OPENAI_MODEL: 'of-the-host' }
  const started = await startEngine(
    { ...world, variables, isRemote: true },
    { permissionMode: 'bypassPermissions' },
  )

  /** Connects a laptop by a link that carries only JSON, records all of it, and can be cut. */
  function connect(local: EngineClient) {
    const messages: { name: string; from: 'host' | 'laptop'; text: string }[] = []
    let passing = Promise.resolve()
    let resume = (): void => undefined
    async function carry<Value>(from: 'host' | 'laptop', name: string, value: Value): Promise<Value> {
      const text = JSON.stringify(value ?? null)
      messages.push({ name, from, text })
      await passing
      return JSON.parse(text)
    }

    const offered = createHostServices(local)
    const services = Object.entries(offered.services).map(([name, handler]) => [
      name,
      async (input: never) => carry('laptop', 'reply', await handler(await carry('host', name, input))),
    ])
    const connection = started.engine.connect(Object.fromEntries(services) as ClientServices)
    offered.attach({
      invoke: async (name, input) => connection.invoke(name, await carry('laptop', name, input)),
      onEvent: (listener) => connection.onEvent(listener),
      close: () => connection.close(),
    })
    onTestFinished(() => offered.close())
    return {
      offered,
      messages,
      /** What the host has asked of the laptop. */
      calls: () => messages.filter(({ from }) => from === 'host').map(({ name }) => name),
      cut() {
        passing = new Promise((resolve) => (resume = resolve))
        connection.services.setAway(true)
      },
      resume() {
        connection.services.setAway(false)
        resume()
      },
      quit() {
        offered.close()
        return connection.close()
      },
    }
  }
  return { ...started, connect }
}
