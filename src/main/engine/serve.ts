import { Console } from 'node:console'
import { ErrorCodes, ResponseError } from 'vscode-jsonrpc/node'
import { z } from 'zod'
import { type ClientServices, listMethods, SERVICE_NAMES } from '#contract/client-services'
import { type EngineCommandName, engineCommands } from '#contract/commands'
import { type EngineClient, PROTOCOL_VERSION } from '#contract/engine-client'
import { logError, logged } from '../system/log'
import { waitFor } from '../system/waiting'
import { connectPeer } from './json-rpc'
import { startLocalEngine } from './local'

/** How long requests that were read may still take once the input has ended. */
const DRAIN_MS = 10_000
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

const initializeSchema = z.object({
  protocolVersion: z.unknown().default(PROTOCOL_VERSION),
  /** A name that this version does not know is ignored. */
  services: z.array(z.string()).default([]),
  unattended: z.boolean().default(false),
  loginShell: z.boolean().default(false),
})

export function describeMismatch(protocolVersion: unknown): string {
  return `The client speaks protocol version ${JSON.stringify(protocolVersion)}, and this engine speaks version ${PROTOCOL_VERSION}. Install the same release of Coppice on both sides.`
}

/** The services that a client has named, as requests to that client. */
export function proxyServices(
  names: readonly string[],
  request: (method: string, input: object) => Promise<unknown>,
): ClientServices {
  const methods = SERVICE_NAMES.filter((name) => names.includes(name)).flatMap(listMethods)
  return Object.fromEntries(methods.map((name) => [name, (input: object) => request(name, input)]))
}

/** Makes this process a server. Resolves when a signal asks it to stop. */
export function prepareToServe(): Promise<unknown> {
  // Standard output carries the protocol alone, whatever a library prints.
  globalThis.console = new Console(process.stderr)
  // One error must not take the other sessions down with it. An unhandled rejection comes here too.
  process.on('uncaughtException', (error) => logError('handle an error', error))
  return new Promise((resolve) => STOP_SIGNALS.forEach((signal) => process.on(signal, resolve)))
}

/** Serves an engine on standard input and output, until the input ends or a signal comes. Gives the exit code. */
export async function serveStdio(): Promise<number> {
  const signalled = prepareToServe()
  let engine: EngineClient | undefined

  function initialize(params: unknown): object {
    if (engine) throw new ResponseError(ErrorCodes.InvalidRequest, 'Send initialize only once.')
    const parsed = initializeSchema.safeParse(params)
    if (!parsed.success) throw new ResponseError(ErrorCodes.InvalidParams, z.prettifyError(parsed.error))
    const { protocolVersion, services, ...options } = parsed.data
    if (protocolVersion !== PROTOCOL_VERSION)
      throw new ResponseError(ErrorCodes.InvalidParams, describeMismatch(protocolVersion), {
        protocolVersion: PROTOCOL_VERSION,
      })
    const offered = proxyServices(services, (method, input) => peer.request(method, input))
    engine = startLocalEngine({ ...options, environment: process.env }, offered)
    engine.onEvent((event) => peer.notify('event', event))
    return { protocolVersion }
  }

  async function run(method: string, params: unknown): Promise<unknown> {
    if (method === 'initialize') return initialize(params ?? {})
    if (!Object.hasOwn(engineCommands, method))
      throw new ResponseError(ErrorCodes.MethodNotFound, `There is no method ${method}.`)
    if (!engine) throw new ResponseError(ErrorCodes.ServerNotInitialized, 'Send initialize first.')
    return engine.invoke(method as EngineCommandName, params ?? {})
  }

  const peer = connectPeer(process.stdin, process.stdout, {
    onRequest: run,
    onNotification: (method, params) =>
      void run(method, params).catch(logged('run a command that had no id')),
  })
  await Promise.race([signalled, peer.ended.then(() => waitFor(peer.drain(), DRAIN_MS))])
  await engine?.close()
  return 0
}
