import type { OpenAI } from 'openai'
import type { ModelRequest } from '../../agent/model'
import type { BlobStore } from '../../system/blobs'
import { hostOf } from '../endpoint'
import { type Connection, Exchange } from '../exchange'
import { Fault } from '../fault'
import type { Answer, Delta, Protocol } from '../protocol'
import { wellFormed } from '../well-formed'
import { adapt, type Quirks } from './quirks'
import { ReplyAssembler } from './reply-assembler'
import { wireMessages } from './wire-messages'

type Body = OpenAI.ChatCompletionCreateParamsStreaming

/** The Chat Completions protocol. */
export class ChatProtocol implements Protocol {
  readonly #connection: Connection
  readonly #model: string
  readonly #blobs: BlobStore
  #quirks: Quirks = {}

  constructor(connection: Connection, model: string, blobs: BlobStore) {
    this.#connection = connection
    this.#model = model
    this.#blobs = blobs
  }

  async attempt(
    request: ModelRequest,
    onDelta: (delta: Delta) => void,
    signal: AbortSignal,
  ): Promise<Answer> {
    let quirks = this.#quirks
    let shown = false
    const show = (delta: Delta): void => {
      shown = true
      onDelta(delta)
    }
    for (;;) {
      try {
        const answer = await this.#stream(await this.#body(request, quirks), show, signal)
        // Kept only now, so that a wrong guess about a refusal does not last.
        this.#quirks = quirks
        return answer
      } catch (error) {
        const refused = error instanceof Fault && ['rejected', 'not-found', 'server'].includes(error.kind)
        const adapted = refused && !shown ? adapt(quirks, error.message) : null
        if (!adapted) throw error
        quirks = adapted
      }
    }
  }

  /** No temperature or output cap: reasoning models reject the usual ones. */
  async #body({ system, messages, tools }: ModelRequest, quirks: Quirks): Promise<Body> {
    const host = hostOf(this.#connection.endpoint.baseUrl)
    const history = await wireMessages(messages, { host, quirks, blobs: this.#blobs })
    const functions = tools.map(({ name, description, parameters }) => ({
      type: 'function' as const,
      function: { name, description, parameters },
    }))
    return wellFormed<Body>({
      model: this.#model,
      messages: system.trim() ? [{ role: 'system', content: system }, ...history] : history,
      ...(functions.length > 0 && { tools: functions }),
      stream: true,
      ...(!quirks.noStreamOptions && { stream_options: { include_usage: true } }),
    })
  }

  async #stream(body: Body, onDelta: (delta: Delta) => void, stop: AbortSignal): Promise<Answer> {
    const assembler = new ReplyAssembler(onDelta)
    const chunks = new Exchange(this.#connection).stream(
      (client, signal) => client.chat.completions.create(body, { signal }),
      stop,
    )
    try {
      for await (const chunk of chunks) assembler.add(chunk)
    } catch (error) {
      // After the finish reason, a broken connection costs only the usage.
      if (!(assembler.finished && error instanceof Fault && error.kind === 'incomplete')) throw error
    }
    return assembler.finish()
  }
}
