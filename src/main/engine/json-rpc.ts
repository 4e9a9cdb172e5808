import { setMaxListeners } from 'node:events'
import type { Readable, Writable } from 'node:stream'
import {
  AbstractMessageReader,
  AbstractMessageWriter,
  createMessageConnection,
  type DataCallback,
  type Disposable,
  ErrorCodes,
  Message,
  ResponseError,
  type ResponseMessage,
} from 'vscode-jsonrpc/node'
import { z } from 'zod'
import { CommandError, type CommandErrorCode, errorMessage } from '#contract/errors'
import { toCommandError } from '../system/command-error'
import { logError, logged } from '../system/log'
import { waitFor } from '../system/waiting'

/** The JSON-RPC code of a command that was not carried out. `data` holds Coppice's own `code` and `detail`. */
const COMMAND_FAILED = -32000
const failureSchema = z.object({ code: z.string(), detail: z.string() })
const idSchema = z.union([z.string(), z.number()])
const messageSchema = z.union([
  z.object({ jsonrpc: z.literal('2.0'), method: z.string(), id: idSchema.optional() }),
  z.object({
    jsonrpc: z.literal('2.0'),
    id: idSchema.nullable(),
    error: z.object({ code: z.number(), message: z.string() }),
  }),
  z.object({
    jsonrpc: z.literal('2.0'),
    id: idSchema,
    method: z.never().optional(),
    result: z.unknown().refine((result) => result !== undefined),
  }),
])

export interface PeerHandlers {
  onRequest(method: string, params: unknown): unknown
  onNotification(method: string, params: unknown): void
}

/** One end of JSON-RPC 2.0 with one message a line. A `CommandError` crosses it whole. */
export interface Peer {
  request(method: string, params: object): Promise<unknown>
  notify(method: string, params: object): void
  /** Resolves when the input has ended or the output has broken. Requests to the other end then fail. */
  ended: Promise<void>
  /** Resolves when every request that was read has its answer written. */
  drain(): Promise<void>
}

/** Splits at `\n` only. Readline would also split at characters that JSON allows in a string. */
async function* readLines(input: Readable): AsyncGenerator<string> {
  let rest = ''
  for await (const chunk of input.setEncoding('utf8') as AsyncIterable<string>) {
    const [first = '', ...lines] = chunk.split('\n')
    rest += first
    for (const line of lines) {
      yield rest
      rest = line
    }
  }
  yield rest
}

function toResponseError(error: unknown): ResponseError<unknown> {
  if (error instanceof ResponseError) return error
  const { code, detail, message } = toCommandError(error)
  return new ResponseError(code === 'bad-request' ? ErrorCodes.InvalidParams : COMMAND_FAILED, message, {
    code,
    detail,
  })
}

function fromResponseError(error: unknown): CommandError {
  const failure = failureSchema.safeParse(error instanceof ResponseError && error.data).data
  return failure
    ? new CommandError(failure.code as CommandErrorCode, failure.detail)
    : new CommandError('internal', errorMessage(error))
}

class LineWriter extends AbstractMessageWriter {
  /** The ids of the requests that have been read and not answered. */
  readonly unanswered = new Set<unknown>()
  readonly #output: Writable
  #onWritten: (() => void) | undefined

  constructor(output: Writable) {
    super()
    this.#output = output
  }

  async write(message: Message): Promise<void> {
    await new Promise((resolve) => this.#output.write(`${JSON.stringify(message)}\n`, resolve))
    if (Message.isResponse(message)) this.unanswered.delete(message.id)
    this.#onWritten?.()
  }

  async drain(): Promise<void> {
    while (this.unanswered.size > 0) await new Promise<void>((resolve) => (this.#onWritten = resolve))
  }

  end(): void {
    this.#output.end()
  }
}

/** Answers a line that holds no message itself, which the library would only log. */
class LineReader extends AbstractMessageReader {
  readonly #writer: LineWriter
  #deliver: DataCallback | undefined

  constructor(writer: LineWriter) {
    super()
    this.#writer = writer
  }

  listen(deliver: DataCallback): Disposable {
    this.#deliver = deliver
    return { dispose: () => (this.#deliver = undefined) }
  }

  async read(input: Readable): Promise<void> {
    // Trimming also drops a byte order mark and a carriage return.
    for await (const line of readLines(input)) if (line.trim()) this.#receive(line.trim())
  }

  #receive(line: string): void {
    let message: Message
    try {
      message = JSON.parse(line) as Message
    } catch {
      return this.#refuse(null, ErrorCodes.ParseError, 'The line is not JSON. Send one message a line.')
    }
    if (!messageSchema.safeParse(message).success) {
      const id = z.object({ id: idSchema }).safeParse(message).data?.id ?? null
      return this.#refuse(
        id,
        ErrorCodes.InvalidRequest,
        'Send one JSON-RPC 2.0 object a line, with "jsonrpc", "id" and "method".',
      )
    }
    if (Message.isRequest(message)) this.#writer.unanswered.add(message.id)
    this.#deliver?.(message)
  }

  #refuse(id: string | number | null, code: number, message: string): void {
    const response: ResponseMessage = { jsonrpc: '2.0', id, error: { code, message } }
    void this.#writer.write(response)
  }
}

export function connectPeer(input: Readable, output: Writable, handlers: PeerHandlers): Peer {
  const writer = new LineWriter(output)
  const reader = new LineReader(writer)
  const connection = createMessageConnection(reader, writer)
  connection.onRequest(async (method, params) => {
    try {
      return await handlers.onRequest(method, params)
    } catch (error) {
      throw toResponseError(error)
    }
  })
  connection.onNotification((method, params) => {
    try {
      handlers.onNotification(method, params)
    } catch (error) {
      logError(`handle the notification ${method}`, error)
    }
  })
  connection.listen()

  const gone = new AbortController()
  setMaxListeners(0, gone.signal)
  const broken = new Promise<void>((resolve) => output.on('error', () => resolve()))
  const ended = Promise.race([reader.read(input).catch(logged('read a JSON-RPC stream')), broken]).then(() =>
    gone.abort(),
  )
  return {
    ended,
    drain: () => writer.drain(),
    notify: (method, params) => void connection.sendNotification(method, params),
    async request(method, params) {
      const reply = connection.sendRequest(method, params)
      if ((await waitFor(reply, null, gone.signal)) === 'aborted')
        throw new CommandError('internal', `The connection closed before ${method} was answered.`)
      return reply.catch((error: unknown) => Promise.reject(fromResponseError(error)))
    },
  }
}
