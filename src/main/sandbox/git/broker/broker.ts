import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdir } from 'node:fs/promises'
import { createServer, type Socket } from 'node:net'
import type { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { errorMessage } from '#contract/errors'
import { gitEnvironment } from '../../../git/git'
import type { ProcessTree } from '../../../system/process/process-tree'
import type { Processes } from '../../../system/process/processes'
import type { Environment } from '../../../system/shell/variables'
import { waitFor } from '../../../system/waiting'
import { serve } from '../../network/relay'
import { FRAME, SANDBOX_PREFIX, SOCKET_VARIABLE, TOKEN_VARIABLE, writeFrame } from '../protocol'
import { type BrokerContext, messageSchema, type Program, RequestDeclined, RequestSource } from './request'
import { saveConfig } from './save-config'
import { signingProgram } from './signing'
import { transportProgram } from './transports'

const MAX_REQUEST_BYTES = 1024 * 1024
const MAX_CONNECTIONS = 32
/** A connection that `ssh` keeps for later may hold the program's output open. */
const DRAIN_MS = 500

/** The first line of a connection. The wrapper sends no more until it has an answer. */
async function firstLine(connection: Socket): Promise<string> {
  let received = Buffer.alloc(0)
  for await (const chunk of connection.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    received = Buffer.concat([received, chunk])
    if (received.includes('\n') || received.length > MAX_REQUEST_BYTES) break
  }
  return received.toString()
}

/** Does for one sandboxed command the few things that git needs from outside: signing, transport and saving settings. */
export class GitBroker {
  readonly #token = randomUUID()
  readonly #trees = new Set<ProcessTree>()
  readonly #answers = new Set<Promise<void>>()
  #stopListening = (): void => {}

  private constructor(
    readonly socket: string,
    private readonly context: BrokerContext,
    private readonly processes: Processes,
  ) {}

  static async open(socket: string, context: BrokerContext, processes: Processes): Promise<GitBroker> {
    const broker = new GitBroker(socket, context, processes)
    const server = createServer({ allowHalfOpen: true }, (connection) => {
      const answer = broker.#answer(connection).finally(() => broker.#answers.delete(answer))
      broker.#answers.add(answer)
    })
    server.maxConnections = MAX_CONNECTIONS
    broker.#stopListening = await serve(server, { path: socket })
    return broker
  }

  get variables(): Environment {
    return { [SOCKET_VARIABLE]: this.socket, [TOKEN_VARIABLE]: this.#token }
  }

  async close(): Promise<void> {
    this.#stopListening()
    await Promise.all([...this.#trees].map((tree) => tree.end()))
    await waitFor(Promise.all(this.#answers), DRAIN_MS)
  }

  async #answer(connection: Socket): Promise<void> {
    const { context } = this
    try {
      const { token, cwd, request } = messageSchema.parse(JSON.parse(await firstLine(connection)))
      if (token !== this.#token) throw new RequestDeclined('')
      await mkdir(context.privateFolder, { recursive: true })
      const source = await RequestSource.at(context, cwd)
      let code = 0
      if (request.kind === 'config') await saveConfig(context, source, request)
      else if (request.kind === 'sign')
        code = await this.#run(await signingProgram(context, source, request), connection)
      else code = await this.#run(await transportProgram(context, source, request), connection)
      writeFrame(connection, FRAME.exit, String(code))
    } catch (error) {
      writeFrame(connection, FRAME.declined, errorMessage(error))
    }
    connection.end()
  }

  async #run({ file, args, variables, guard }: Program, connection: Socket): Promise<number> {
    const environment = { ...gitEnvironment(this.context.environment), ...variables }
    const cwd = this.context.privateFolder
    if (connection.destroyed) return 1
    const tree = await this.processes.start({ file, args, cwd, environment, pipes: 'all' })
    this.#trees.add(tree)
    // An agent that a finished program leaves running, such as GnuPG's, is the user's and stays.
    const end = (): void => void (this.#trees.has(tree) && tree.end())
    const closed = once(connection, 'close').then(end, end)
    writeFrame(connection, FRAME.accepted)

    const input = connection.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>
    let isDeclined = false
    if (tree.input) {
      void pipeline(guard?.(input) ?? input, tree.input).catch((error: unknown) => {
        if (!(error instanceof RequestDeclined)) return
        isDeclined = true
        writeFrame(connection, FRAME.errors, `${SANDBOX_PREFIX}${error.message}\n`)
        end()
      })
    }
    const forward = async (stream: Readable | undefined, kind: number): Promise<void> => {
      for await (const chunk of (stream ?? []) as AsyncIterable<Buffer>) {
        if (!writeFrame(connection, kind, chunk)) await Promise.race([once(connection, 'drain'), closed])
      }
    }
    // A stream fails only where the wrapper has gone or the program was ended.
    const errors = forward(tree.outputs[1], FRAME.errors).catch(() => {})
    await forward(tree.outputs[0], FRAME.output).catch(() => {})
    const { code } = await tree.exited
    await waitFor(errors, DRAIN_MS)
    await tree.isRunning()
    this.#trees.delete(tree)
    return isDeclined ? 1 : (code ?? 1)
  }
}
