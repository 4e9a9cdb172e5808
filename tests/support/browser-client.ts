import { expect } from 'vitest'
import { type ClientServices, listMethods } from '#contract/client-services'
import { startEngine } from './engine'

/** An engine that offers the `Browser` tool, as it does in the window. No page may be opened. */
export async function startEngineWithBrowser(...args: Parameters<typeof startEngine>) {
  const started = await startEngine(...args)
  const services = listMethods('browser').map((name) => [name, () => expect.fail(`${name} was called.`)])
  started.engine.connect(Object.fromEntries(services) as ClientServices)
  return started
}
