import { expect, onTestFinished } from 'vitest'
import type { Retry } from '#contract/events'
import { type Reply, textPart } from '#contract/messages'
import { TurnError } from '#contract/errors'
import type { Message, ModelRequest, ReplyListener } from '../../src/main/agent/model'
import type { Delta } from '../../src/main/models/protocols/protocol'
import { RemoteModel, type RemoteModelOptions } from '../../src/main/models/request/remote-model'
import { BlobStore } from '../../src/main/system/storage/blobs'
import { Secrets } from '../../src/main/system/secrets/secrets'
import { scratchFolder } from './folder'
import { type ModelServerOptions, startModelServer } from './model-server'

export const NO_WAITS = { unreachable: [0, 0], transient: [0, 0], stalled: [0], longestWait: 300_000 }

const tools = ['Read', 'Write'].map((name) => ({ name, description: name, parameters: { type: 'object' } }))

/** A model server that is closed with the running test, which fails if the server saw a violation. */
export async function strictServer(options?: ModelServerOptions) {
  const server = await startModelServer(options)
  onTestFinished(async () => {
    await server.close()
    expect(server.violations).toEqual([])
  })
  return server
}

/** The real adapter on a scripted server, with everything that it reports recorded. */
export async function connectedModel({
  key = '',
  demands,
  cache,
  ...options
}: Partial<RemoteModelOptions> & { key?: string } & Pick<ModelServerOptions, 'demands' | 'cache'> = {}) {
  const server = await strictServer({ demands, cache })
  const blobs = new BlobStore(scratchFolder())
  const secrets = new Secrets()
  secrets.add(key)
  const endpoint = { baseUrl: server.url, key }
  const model = new RemoteModel({
    endpoint,
    model: 'test-model',
    blobs,
    secrets,
    delays: NO_WAITS,
    ...options,
  })
  const deltas: Delta[] = []
  const retries: Retry[] = []
  const stop = new AbortController()

  const ask = (messages: Message[] = [user('Hello')], listener: Partial<ReplyListener> = {}) =>
    model.reply(
      { system: 'Be brief.', messages, tools },
      { delta: (delta) => deltas.push(delta), retrying: (retry) => retries.push(retry), ...listener },
      stop.signal,
    )
  /** The messages of the latest request, without the system prompt. */
  const sent = () => server.requests.at(-1)!.messages.slice(1)
  /** Asks with more than messages. */
  const askWith = (request: Partial<ModelRequest>) =>
    model.reply(
      { system: 'Be brief.', messages: [user('Hello')], tools, ...request },
      { delta: (delta) => deltas.push(delta), retrying: (retry) => retries.push(retry) },
      stop.signal,
    )
  return { server, blobs, model, ask, askWith, sent, deltas, retries, stop }
}

export async function failureFrom(work: Promise<unknown>) {
  const outcome = await work.catch((error: unknown) => error)
  expect(outcome).toBeInstanceOf(TurnError)
  return (outcome as TurnError).failure
}

export function user(text: string): Message {
  return { role: 'user', parts: [textPart(text)] }
}

/** A reply, followed by a result for each of its calls. */
export function answered(reply: Reply): Message[] {
  const results = reply.calls.map(({ id }): Message => ({
    role: 'tool',
    callId: id,
    parts: [textPart('ok')],
  }))
  return [{ role: 'assistant', reply }, ...results]
}

export function chunk(delta: object, finish: string | null = null) {
  return { choices: [{ index: 0, delta, finish_reason: finish }] }
}

export function fragment(where: object, name: string | undefined, input?: unknown) {
  return chunk({ tool_calls: [{ ...where, function: { name, arguments: input } }] })
}

/** A `fetch` whose response arrives in pieces of exactly these sizes, which a socket does not promise. */
export function fetchInPieces(sizes: number[]): typeof fetch {
  return async (url, init) => {
    const response = await fetch(url, init)
    const bytes = new Uint8Array(await response.arrayBuffer())
    let [start, turn] = [0, 0]
    const body = new ReadableStream({
      pull(output) {
        if (start >= bytes.length) output.close()
        else output.enqueue(bytes.slice(start, (start += sizes[turn++ % sizes.length]!)))
      },
    })
    return new Response(body, response)
  }
}

/** A model at a provider's address, whose requests all go to a scripted server instead. */
export async function providerModel(baseUrl: string, options: Parameters<typeof connectedModel>[0] = {}) {
  const addresses: string[] = []
  const connected = await connectedModel({
    endpoint: { baseUrl, key: options.key ?? '' },
    fetch(url, init): Promise<Response> {
      const { href, pathname } = new URL(url instanceof Request ? url.url : url)
      addresses.push(href)
      return fetch(
        connected.server.url + /\/(responses|messages|chat\/completions)$/.exec(pathname)![0],
        init,
      )
    },
    ...options,
  })
  return { ...connected, addresses }
}
