import { z } from 'zod'
import type { Usage } from '#contract/messages'
import { classifyEmbeddedError } from '../../request/classify'
import { RequestError } from '../../request/request-error'
import { CallAssembler } from '../call-assembler'
import { maybe, maybeNumber, maybeText } from '../lenient'
import type { Answer, Delta } from '../protocol'
import { TextAssembler } from '../text-assembler'

const recordSchema = z.record(z.string(), z.unknown())

const usageSchema = z.object({
  prompt_tokens: maybeNumber,
  completion_tokens: maybeNumber,
  prompt_tokens_details: maybe(z.object({ cached_tokens: maybeNumber, cache_write_tokens: maybeNumber })),
  // Kimi's and DeepSeek's names for the same count.
  cached_tokens: maybeNumber,
  prompt_cache_hit_tokens: maybeNumber,
  /** LiteLLM's name for the cache writes. */
  cache_creation_input_tokens: maybeNumber,
  /** What OpenRouter charged, in US dollars. */
  cost: maybe(z.number().nonnegative()),
})
type WireUsage = z.infer<typeof usageSchema>

const fragmentSchema = z.object({
  index: maybeNumber,
  id: maybeText,
  function: maybe(z.object({ name: maybeText, arguments: z.unknown().optional() })),
  extra_content: maybe(recordSchema),
})

/** Mistral sends content as parts, with its reasoning among them. */
const contentPartSchema = z.object({
  text: maybeText,
  thinking: maybe(z.union([z.string(), z.array(z.object({ text: maybeText }))])),
})

const deltaSchema = z.object({
  content: maybe(z.union([z.string(), z.array(maybe(contentPartSchema))])),
  refusal: maybeText,
  reasoning_content: maybeText,
  reasoning: maybeText,
  reasoning_details: maybe(z.array(recordSchema)),
  extra_content: maybe(recordSchema),
  tool_calls: maybe(z.array(maybe(fragmentSchema))),
})
type WireDelta = z.infer<typeof deltaSchema>

const choiceSchema = z.object({
  delta: maybe(deltaSchema),
  finish_reason: maybeText,
  usage: maybe(usageSchema),
  error: maybe(recordSchema),
})

/** Accepts anything: some server or other leaves out every level. */
const chunkSchema = z
  .object({ object: maybeText, choices: maybe(z.array(maybe(choiceSchema))), usage: maybe(usageSchema) })
  .catch({ object: undefined, choices: undefined, usage: undefined })

const FINISHES = new Map<string, Answer['finish']>([
  ['length', 'length'],
  ['max_tokens', 'length'],
  ['model_length', 'length'],
  ['content_filter', 'filtered'],
  ['sensitive', 'filtered'],
])
const FAILED_FINISHES = ['error', 'network_error', 'insufficient_system_resource']

/** Builds one reply from the chunks of a Chat Completions stream. */
export class ReplyAssembler {
  readonly #calls = new CallAssembler()
  readonly #details: Record<string, unknown>[] = []
  readonly #text: TextAssembler
  #calling = ''
  #finishReason = ''
  #usage: Usage | undefined
  #reasoningField: 'reasoning_content' | 'reasoning' | 'parts' | undefined
  #extraContent: Record<string, unknown> | undefined

  constructor(private readonly onDelta: (delta: Delta) => void) {
    this.#text = new TextAssembler(onDelta)
  }

  /** Only a finish reason tells a whole reply from a connection that ended early. */
  get finished(): boolean {
    return this.#finishReason !== ''
  }

  add(payload: unknown): void {
    const chunk = chunkSchema.parse(payload)
    const choice = chunk.choices?.[0]
    if (chunk.object === 'error' || choice?.error) throw classifyEmbeddedError(choice?.error ?? payload)

    this.#usage = readUsage(chunk.usage) ?? readUsage(choice?.usage) ?? this.#usage
    if (choice?.finish_reason) this.#finishReason = choice.finish_reason.toLowerCase()
    if (choice?.delta) this.#addDelta(choice.delta)
  }

  finish(): Answer {
    const reason = this.#finishReason
    if (!this.finished)
      throw new RequestError('incomplete', 'The connection ended before the reply was finished.')
    if (reason === 'model_context_window_exceeded')
      throw new RequestError('overflow', `The reply ended: ${reason}`)
    if (FAILED_FINISHES.includes(reason)) throw new RequestError('server', `The reply ended: ${reason}`)

    const finish = FINISHES.get(reason) ?? 'complete'
    const written = this.#text.finish()
    const opaque = {
      // Reasoning that came in no field of its own was between tags in the content.
      ...(written.reasoning && { reasoningField: this.#reasoningField ?? 'content' }),
      ...(this.#details.length > 0 && { reasoning_details: this.#details }),
      ...(this.#extraContent && { extra_content: this.#extraContent }),
    }
    return {
      ...written,
      calls: this.#calls.finish(finish !== 'complete'),
      finish,
      usage: this.#usage,
      ...(Object.keys(opaque).length > 0 && { opaque }),
    }
  }

  #addDelta(delta: WireDelta): void {
    const content = splitContent(delta.content)
    // Some servers put the same words in more than one field.
    const reasoning = delta.reasoning_content || delta.reasoning || content.thinking
    const text = content.text || (delta.refusal ?? '')
    if (reasoning)
      this.#reasoningField ??= delta.reasoning_content
        ? 'reasoning_content'
        : delta.reasoning
          ? 'reasoning'
          : 'parts'
    if (delta.extra_content) this.#extraContent = { ...this.#extraContent, ...delta.extra_content }
    for (const detail of delta.reasoning_details ?? []) this.#addDetail(detail)

    this.#text.addReasoning(reasoning)
    this.#text.addText(text)

    for (const fragment of delta.tool_calls ?? []) {
      const calling = fragment ? this.#calls.add(fragment) : this.#calling
      if (calling !== this.#calling) this.onDelta({ calling })
      this.#calling = calling
    }
  }

  /** OpenRouter streams a block in pieces, but its signature holds only for the whole text. */
  #addDetail(detail: Record<string, unknown>): void {
    const field = { 'reasoning.text': 'text', 'reasoning.summary': 'summary' }[String(detail.type)]
    const last = this.#details.at(-1)
    if (!field || !last || last.type !== detail.type || last.index !== detail.index || last.signature) {
      this.#details.push(detail)
      return
    }
    const joined = [last[field], detail[field]].filter((piece) => typeof piece === 'string').join('')
    Object.assign(last, Object.fromEntries(Object.entries(detail).filter(([, value]) => value)))
    last[field] = joined
  }
}

function splitContent(content: WireDelta['content']): { text: string; thinking: string } {
  if (!Array.isArray(content)) return { text: content ?? '', thinking: '' }
  const thoughts = content.flatMap((part) =>
    Array.isArray(part?.thinking) ? part.thinking.map(({ text }) => text) : part?.thinking,
  )
  return { text: content.map((part) => part?.text).join(''), thinking: thoughts.join('') }
}

/** Servers that do not count send zeros. */
function readUsage(usage: WireUsage | undefined): Usage | undefined {
  if (!usage?.prompt_tokens) return undefined
  const written = usage.prompt_tokens_details?.cache_write_tokens ?? usage.cache_creation_input_tokens
  return {
    input: usage.prompt_tokens,
    ...(written && { written }),
    output: usage.completion_tokens ?? 0,
    ...(usage.cost !== undefined && { cost: usage.cost }),
    cached:
      usage.prompt_tokens_details?.cached_tokens ?? usage.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0,
  }
}
