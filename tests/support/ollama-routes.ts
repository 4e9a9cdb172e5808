import type { ChatBody, WireMessage } from './chat-rules'
import type { Step } from './model-server'

export interface OllamaBody {
  model: string
  messages: Record<string, any>[]
  tools?: ChatBody['tools']
  think?: unknown
  options?: { num_ctx?: number; num_predict?: number }
  truncate?: boolean
  shift?: boolean
  stream?: boolean
}

export interface OllamaOptions {
  capabilities?: string[]
  /** The most that the model takes. */
  maximum?: number
  /** The `num_ctx` of the Modelfile. */
  modelfile?: number
  /** The server's own context size. */
  serverWindow?: number
  /** A larger context is refused for lack of memory. */
  memoryFor?: number
}

/** What an Ollama server does beside answering: it describes its models, and loads them with a context size. */
export class OllamaRoutes {
  /** The context size of each load. */
  readonly loads: number[] = []

  constructor(
    private readonly options: OllamaOptions,
    private readonly models: string[],
  ) {}

  get #capabilities(): string[] {
    return this.options.capabilities ?? ['completion', 'tools', 'thinking', 'vision']
  }

  answer(route: string, raw: string): Step | undefined {
    const { maximum = 131_072, modelfile } = this.options
    const names = this.models.map((name) => (name.includes(':') ? name : `${name}:latest`))
    const list = (fields: object) => ({
      body: { models: names.map((name) => ({ name, size: 1e6, ...fields })) },
    })
    if (route === 'GET /v1/models')
      return {
        body: { data: names.map((id) => ({ id, owned_by: /([^/]+)\/[^/]+$/.exec(id)?.[1] ?? 'library' })) },
      }
    if (route === 'GET /api/tags') return list({})
    if (route === 'GET /api/ps')
      return this.loads.length > 0 ? list({ context_length: this.loads.at(-1) }) : { body: { models: [] } }
    if (route === 'POST /api/generate') return this.#load() ?? { body: { done: true, done_reason: 'load' } }
    if (route !== 'POST /api/show') return undefined
    const { model } = JSON.parse(raw)
    if (![...names, ...this.models].includes(model)) return refusal(404, `model '${model}' not found`)
    const info = {
      'general.architecture': 'llama',
      'llama.context_length': maximum,
      'llama.block_count': 1,
      'llama.embedding_length': 64,
      'llama.attention.head_count': 1,
    }
    const parameters = modelfile ? `top_k      20\nnum_ctx      ${modelfile}` : undefined
    return { body: { capabilities: this.#capabilities, model_info: info, parameters } }
  }

  /** The refusal of a well-formed chat request, if there is one. */
  refuse(body: OllamaBody, tokens: number): Step | undefined {
    if (body.think && !this.#capabilities.includes('thinking'))
      return refusal(400, `"${body.model}" does not support thinking`)
    if (body.tools && !this.#capabilities.includes('tools'))
      return refusal(400, `${body.model} does not support tools`)
    return (
      this.#load(body.options?.num_ctx) ??
      (tokens > this.loads.at(-1)! ? refusal(400, 'the input length exceeds the context length') : undefined)
    )
  }

  /** What Ollama refuses, and what it would silently drop. */
  faultsIn({ messages, think, truncate, shift }: OllamaBody): string[] {
    const faults: string[] = []
    if (truncate !== false || shift !== false) faults.push('the prompt may be cut without a word')
    if (![undefined, true, false, 'low', 'medium', 'high', 'max'].includes(think as string))
      faults.push('invalid think value')
    for (const { role, content, images = [], tool_calls: calls = [], tool_name: tool } of messages) {
      if (typeof content !== 'string') faults.push('content is not a string')
      if (role === 'tool' && !tool) faults.push('a result does not name its tool')
      if (images.some((image: string) => !/^[\w+/]+=*$/.test(image))) faults.push('illegal base64 data')
      if (images.length > 0 && !this.#capabilities.includes('vision'))
        faults.push('an image would be dropped')
      if (calls.some((call: any) => typeof call.function.arguments !== 'object'))
        faults.push('arguments are not an object')
    }
    return faults
  }

  #load(asked?: number): Step | undefined {
    const { maximum = 131_072, modelfile, serverWindow = 4096, memoryFor = Infinity } = this.options
    const size = Math.min(maximum, asked ?? modelfile ?? serverWindow)
    if (size > memoryFor)
      return refusal(500, 'model requires more system memory (21.3 GiB) than is available (14.0 GiB)')
    if (size !== this.loads.at(-1)) this.loads.push(size)
    return undefined
  }
}

function refusal(status: number, error: string): Step {
  return { status, body: { error } }
}

/** A translation, so that the shared rules and a test's assertions work on either protocol. */
export function ollamaAsChatBody({ model, messages, tools, stream = true }: OllamaBody): ChatBody {
  const translated = messages.map(
    ({ role, content, images, tool_calls: calls, tool_call_id }): WireMessage => {
      const pictures = images?.map((data: string) => ({
        type: 'image_url',
        image_url: { url: `data:image/png;base64,${data}` },
      }))
      return {
        role,
        content: pictures ? [...(content ? [{ type: 'text', text: content }] : []), ...pictures] : content,
        tool_call_id,
        tool_calls: calls?.map(({ id, function: { name, arguments: input } }: any) => ({
          id,
          type: 'function',
          function: { name, arguments: JSON.stringify(input) },
        })),
      }
    },
  )
  return { model, messages: translated, tools, stream }
}

export async function* ollamaLines(step: Step, requestNumber: number, promptTokens: number) {
  const line = (message: object, end: object = { done: false }) =>
    Buffer.from(`${JSON.stringify({ message: { role: 'assistant', content: '', ...message }, ...end })}\n`)
  const pieces = (streamed: Step['text'] = []) => (typeof streamed === 'string' ? [streamed] : streamed)

  for await (const thinking of pieces(step.reasoning)) yield line({ thinking })
  for await (const content of pieces(step.text)) yield line({ content })
  for (const [index, { name, input, id = `call_${requestNumber}_${index}` }] of (step.calls ?? []).entries())
    yield line({ tool_calls: [{ id, function: { index, name, arguments: input } }] })
  if (step.hang || step.drop) return
  yield line(
    {},
    { done: true, done_reason: step.finish ?? 'stop', prompt_eval_count: promptTokens, eval_count: 50 },
  )
}
