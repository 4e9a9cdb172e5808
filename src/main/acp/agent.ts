import { Console } from 'node:console'
import { Readable, Writable } from 'node:stream'
import {
  agent,
  type AgentApp,
  type ClientCapabilities,
  type InitializeResponse,
  ndJsonStream,
  PROTOCOL_VERSION,
} from '@agentclientprotocol/sdk'
import type { EngineClient } from '#contract/engine-client'
import type { Launch } from '#contract/launch'
import { version } from '../../../package.json'
import { startLocalEngine } from '../engine/local'
import { logError } from '../system/log'
import { withNextStep } from './errors'
import { EditorSessions } from './sessions'

/** Room for an image of the largest size, in base64. */
const MAX_MESSAGE_BYTES = 128 * 1024 * 1024
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

const INTRODUCTION: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: 'coppice', title: 'Coppice', version },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {}, close: {} },
  },
  authMethods: [],
}

function createAgent(engine: EngineClient, launch: Launch): AgentApp {
  const sessions = new EditorSessions(engine, launch)
  let capabilities: ClientCapabilities = {}
  return agent({ name: 'coppice' })
    .onRequest('initialize', ({ params }) => {
      capabilities = params.clientCapabilities ?? {}
      return INTRODUCTION
    })
    .onRequest('session/new', ({ params, client }) =>
      withNextStep(sessions.create(params, { client, capabilities })),
    )
    .onRequest('session/load', ({ params, client }) =>
      withNextStep(sessions.load(params, { client, capabilities }, 'replay')),
    )
    .onRequest('session/resume', ({ params, client }) =>
      withNextStep(sessions.load(params, { client, capabilities }, 'skip')),
    )
    .onRequest('session/list', ({ params }) => withNextStep(sessions.list(params.cwd)))
    .onRequest('session/close', ({ params }) => withNextStep(sessions.close(params.sessionId)))
    .onRequest('session/set_mode', async ({ params: { sessionId, modeId } }) => {
      await withNextStep(sessions.get(sessionId).setOption('mode', modeId))
    })
    .onRequest('session/set_config_option', async ({ params: { sessionId, configId, value } }) => ({
      configOptions: await withNextStep(sessions.get(sessionId).setOption(configId, String(value))),
    }))
    .onRequest('session/prompt', async ({ params: { sessionId, prompt }, signal }) => ({
      stopReason: await withNextStep(sessions.get(sessionId).prompt(prompt, signal)),
    }))
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId).cancel())
}

/** Serves an editor on standard input and output, until the input ends or a signal comes. Gives the exit code. */
export async function serveEditor(launch: Launch): Promise<number> {
  // Standard output carries the protocol alone, whatever a library prints.
  globalThis.console = new Console(process.stderr)
  process.on('uncaughtException', (error) => logError('handle an error', error))
  const engine = startLocalEngine({ environment: process.env, unattended: false, loginShell: false })
  const stream = ndJsonStream(
    Writable.toWeb(process.stdout) as WritableStream<Uint8Array>,
    Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>,
    { maxMessageBytes: MAX_MESSAGE_BYTES },
  )
  const connection = createAgent(engine, launch).connect(stream)
  for (const signal of STOP_SIGNALS) process.on(signal, () => connection.close())
  await connection.closed
  await engine.close()
  return 0
}
