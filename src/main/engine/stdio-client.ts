import type { ChildProcessByStdio } from 'node:child_process'
import type { Readable, Writable } from 'node:stream'
import { ErrorCodes, ResponseError } from 'vscode-jsonrpc/node'
import {
  type ClientServices,
  listOffered,
  type ServiceMethod,
  serviceMethods,
} from '#contract/client-services'
import type { CommandOutput } from '#contract/commands'
import { type EngineClient, PROTOCOL_VERSION } from '#contract/engine-client'
import type { AppEvent } from '#contract/events'
import { logError } from '../system/log'
import { Listeners } from '../system/listeners'
import { connectPeer } from './json-rpc'

/** JSON has no bytes, so a command that takes them also takes base64. */
export function encodeBytes(input: object): object {
  const encode = (value: unknown): unknown =>
    value instanceof Uint8Array ? Buffer.from(value).toString('base64') : value
  return Object.fromEntries(Object.entries(input).map(([name, value]) => [name, encode(value)]))
}

/** Answers a request of the engine's. Only offered services run, and only with valid input. */
export function callService(services: ClientServices, method: string, params: unknown): unknown {
  const name = method as ServiceMethod
  const handler = Object.hasOwn(services, name) && (services[name] as (input: unknown) => unknown)
  if (!handler) throw new ResponseError(ErrorCodes.MethodNotFound, `This client does not offer ${method}.`)
  return handler(serviceMethods[name].input.parse(params))
}

/** Connects to a process that runs `coppice serve --stdio`. Closing the client waits for the process to exit. */
export async function connectOverStdio(
  child: ChildProcessByStdio<Writable, Readable, Readable | null>,
  options: { unattended?: boolean; loginShell?: boolean } = {},
  services: ClientServices = {},
): Promise<EngineClient> {
  const listeners = new Listeners<AppEvent>()
  const exited = new Promise((resolve) => child.once('exit', resolve).once('error', resolve))
  child.on('error', (error) => logError('run the engine', error))
  const peer = connectPeer(child.stdout, child.stdin, {
    onRequest: (method, params) => callService(services, method, params),
    onNotification(method, params) {
      if (method === 'event') listeners.notify(params as AppEvent)
    },
  })
  const close = async (): Promise<void> => {
    child.stdin.end()
    await exited
  }

  try {
    await peer.request('initialize', {
      ...options,
      protocolVersion: PROTOCOL_VERSION,
      services: listOffered(services),
    })
  } catch (error) {
    await close()
    throw error
  }
  return {
    invoke: async (name, input) =>
      (await peer.request(name, encodeBytes(input))) as CommandOutput<typeof name>,
    onEvent: (listener) => listeners.add(listener),
    close,
  }
}
