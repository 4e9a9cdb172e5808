import { ReadBuffer, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js'
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js'
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js'
import type { ProcessTree } from '../../system/process/process-tree'
import { waitFor } from '../../system/waiting'

/** A server that ends with its input gets this long to do so. */
const GRACE_MS = 200

/** The SDK's own starts the process itself, and would not end its children or outlast a crash of ours. */
export class StdioTransport implements Transport {
  onclose?: Transport['onclose']
  onerror?: Transport['onerror']
  onmessage?: Transport['onmessage']
  readonly #tree: ProcessTree
  readonly #buffer = new ReadBuffer()

  constructor(tree: ProcessTree, log: (text: string) => void) {
    this.#tree = tree
    tree.outputs[1]?.setEncoding('utf8').on('data', log)
    void tree.exited.then(async ({ code, signal }) => {
      log(`It ended with ${signal ?? `exit code ${code}`}.\n`)
      await tree.end()
      this.onclose?.()
    })
  }

  async start(): Promise<void> {
    this.#tree.outputs[0]?.on('data', (chunk: Buffer) => {
      try {
        this.#buffer.append(chunk)
      } catch (error) {
        this.onerror?.(error instanceof Error ? error : new Error('A message is too long.'))
      }
      while (this.#takeMessage());
    })
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#tree.input?.write(serializeMessage(message))
  }

  async close(): Promise<void> {
    this.#tree.input?.end()
    await waitFor(this.#tree.exited, GRACE_MS)
    await this.#tree.end()
  }

  /** A line that is no message, such as a banner, is passed over. */
  #takeMessage(): boolean {
    try {
      const message = this.#buffer.readMessage()
      if (message) this.onmessage?.(message)
      return message !== null
    } catch {
      this.onerror?.(new Error('It printed a line that is not an MCP message.'))
      return true
    }
  }
}
