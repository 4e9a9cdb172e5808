import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js'
import { ErrorCode, type JSONRPCMessage, JSONRPCMessageSchema } from '@modelcontextprotocol/sdk/types.js'
import { isRecord, parseJson } from '#contract/json'
import type { ProcessTree } from '../../system/process/process-tree'
import { waitFor } from '../../system/waiting'

/** How long a server has to exit after its input is closed. */
const GRACE_MS = 200
const MAX_LINE_CHARACTERS = 64_000_000
/** Of a line that is too long, this much is kept at each end. The message's id is at one of them. */
const EDGE_CHARACTERS = 200
const ID_AT_EDGE = /^[^[{]*\{[^[{]*?"id"\s*:\s*(\d+)|"id"\s*:\s*(\d+)[^\]}]*\}\s*$/

function createFailure(id: unknown, message: string): object {
  return { jsonrpc: '2.0', id, error: { code: ErrorCode.InternalError, message } }
}

/** The SDK drops a response with a spare or odd member, and its call would wait until its time limit. */
function normalizeResponse(message: unknown): unknown {
  if (!isRecord(message) || 'method' in message || !('result' in message || 'error' in message))
    return message
  const { id, result, error } = message
  if (!error) return { jsonrpc: '2.0', id, result: isRecord(result) ? result : { content: result } }
  const isValid = isRecord(error) && Number.isInteger(error.code) && typeof error.message === 'string'
  return isValid ? { jsonrpc: '2.0', id, error } : createFailure(id, JSON.stringify(error))
}

/** The SDK's transport starts the process itself, and would leave its children running, also when Coppice crashes. */
export class StdioTransport implements Transport {
  onclose?: Transport['onclose']
  onerror?: Transport['onerror']
  onmessage?: Transport['onmessage']
  #line = ''
  #isTooLong = false

  constructor(
    private readonly tree: ProcessTree,
    log: (text: string) => void,
  ) {
    tree.outputs[1]?.setEncoding('utf8').on('data', log)
    void tree.exited.then(async ({ code, signal }) => {
      log(`It ended with ${signal ?? `exit code ${code}`}.\n`)
      await tree.end()
      this.onclose?.()
    })
  }

  async start(): Promise<void> {
    this.tree.outputs[0]?.setEncoding('utf8').on('data', (chunk: string) => {
      for (const [index, piece] of chunk.split('\n').entries()) {
        if (index > 0) this.#takeLine()
        this.#line += piece
        if (this.#line.length <= MAX_LINE_CHARACTERS) continue
        this.#line = this.#line.slice(0, EDGE_CHARACTERS) + this.#line.slice(-EDGE_CHARACTERS)
        this.#isTooLong = true
      }
    })
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.tree.input?.write(`${JSON.stringify(message)}\n`)
  }

  async close(): Promise<void> {
    this.tree.input?.end()
    await waitFor(this.tree.exited, GRACE_MS)
    await this.tree.end()
  }

  /** A line that is not a message, such as a banner, is skipped. */
  #takeLine(): void {
    const line = this.#line.trim()
    const written = this.#isTooLong ? describeTooLong(line) : normalizeResponse(parseJson(line))
    this.#line = ''
    this.#isTooLong = false
    const message = JSONRPCMessageSchema.safeParse(written).data
    if (message) this.onmessage?.(message)
    else if (line) this.onerror?.(new Error('It printed a line that is not an MCP message.'))
  }
}

function describeTooLong(line: string): object {
  const [, first, last] = ID_AT_EDGE.exec(line.slice(0, EDGE_CHARACTERS) + line.slice(-EDGE_CHARACTERS)) ?? []
  const size = `${MAX_LINE_CHARACTERS / 1e6} MB`
  return createFailure(Number(first ?? last), `The result is larger than ${size}. Ask for a smaller part.`)
}
