import type { Anthropic } from '@anthropic-ai/sdk'
import type { ModelRequest } from '../../../agent/model'
import { sum, tokensInMessage, tokensInRequest } from '../../../agent/tokens'
import { findFamily } from '../../families'
import { providerAt } from '../../profiles/endpoint'
import { RequestError } from '../../request/request-error'
import { type Answer, lacksRoute, matchQuirk, type ProtocolAdapter, type RequestTarget } from '../protocol'
import { readStream } from '../read-stream'
import { makeWellFormed } from '../wire-format'
import { listMessagesModels, streamMessages } from './client'
import { addCacheMarks, CACHE_MARK, type MessagesQuirks, wireMessages } from './messages'
import { MessageAssembler } from './reply'
import { adaptThinking, thinkingFields } from './thinking'

type Body = Anthropic.MessageCreateParamsStreaming
type Target = RequestTarget<MessagesQuirks>

/** The addresses that providers give for Claude Code. */
const ANTHROPIC_STYLE = /\/anthropic(\/|$)|^(api\.kimi\.com\/coding|openrouter\.ai\/api)$/
/** The protocol demands a cap. This one is for a model whose own is not known. */
const USUAL_MAX_TOKENS = 32_000
const MODEST_MAX_TOKENS = 8192
const LEAST_MAX_TOKENS = 1024
const ESTIMATE_MARGIN = 1.4
const SPARE_TOKENS = 500

/** Anthropic's Messages protocol. */
export const messagesAdapter: ProtocolAdapter<MessagesQuirks> = {
  isDefaultAt(baseUrl) {
    const { host, pathname } = new URL(baseUrl)
    return providerAt(baseUrl) === 'anthropic' || ANTHROPIC_STYLE.test(host + pathname)
  },
  async send(request, target, onDelta, stop) {
    const { body, prefix } = await buildBody(request, target)
    const post = (sent: Body): Promise<Answer> =>
      readStream(
        (signal) => streamMessages(target.connection, sent, signal),
        new MessageAssembler(onDelta, prefix),
        stop,
      )
    try {
      return await post(body)
    } catch (error) {
      if (!isCapToBlame(error, body.max_tokens)) throw error
      return post((await buildBody({ ...request, maxOutputTokens: MODEST_MAX_TOKENS }, target)).body)
    }
  },
  listModels: listMessagesModels,
  adapt: (refusal, request, quirks) =>
    matchQuirk<MessagesQuirks>({ noCacheMarks: /cache_control/ }, quirks, refusal) ??
    adaptMaxTokens(refusal, quirks) ??
    adaptThinking(refusal, request, quirks),
  suggestProtocol: (refusal) => (lacksRoute(refusal) ? 'chat' : null),
}

async function buildBody(request: ModelRequest, target: Target): Promise<{ body: Body; prefix: string }> {
  const { model, quirks } = target
  const claude = findFamily(model).claudeThinking
  const system = request.system.trim() ? request.system : ''
  const tools = request.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: { ...parameters, type: 'object' as const },
  }))
  const { messages, prefix } = await wireMessages(request.messages, [system, tools], Boolean(claude), target)
  // Writing to the cache costs extra, and no later request extends a single question without tools.
  const marksCache = !quirks.noCacheMarks && (tools.length > 0 || messages.length > 1)
  const maxTokens = chooseMaxTokens(request, target)
  const body = makeWellFormed<Body>({
    model,
    max_tokens: maxTokens,
    ...(system && { system: marksCache ? [{ type: 'text', text: system, ...CACHE_MARK }] : system }),
    ...(tools.length > 0 && { tools }),
    messages: marksCache ? addCacheMarks(messages) : messages,
    ...thinkingFields({ request, quirks, claude, messages, maxTokens }),
    stream: true,
  })
  return { body, prefix }
}

/** Many servers refuse a cap that is more than the room left in the window. */
function chooseMaxTokens(request: ModelRequest, { model, limits, quirks }: Target): number {
  const window = limits.contextWindow ?? Infinity
  const room = Math.floor(Math.max(window - estimateInput(request, model), window / 32))
  const wanted = Math.min(
    limits.maxOutputTokens ?? findFamily(model).maxOutputTokens ?? USUAL_MAX_TOKENS,
    room,
  )
  return Math.min(request.maxOutputTokens ?? wanted, quirks.maxTokens ?? Infinity)
}

/** On the high side. The server's count for the last reply is better than an estimate, unless a compaction came since. */
function estimateInput(request: ModelRequest, model: string): number {
  const { messages } = request
  const at = messages.findLastIndex(({ role }) => role === 'assistant')
  const last = messages[at]
  const usage = last?.role === 'assistant' && last.reply.model === model ? last.reply.usage : undefined
  const counted = usage && !usage.estimated ? usage.input + usage.output : Infinity
  const since = sum(messages.slice(at + 1).map(tokensInMessage))
  return Math.min(
    tokensInRequest(request) * ESTIMATE_MARGIN,
    counted + since * ESTIMATE_MARGIN + SPARE_TOKENS,
  )
}

/** An overflow that names the cap may need only a smaller cap, and no compaction. */
function isCapToBlame(error: unknown, cap: number): boolean {
  const isOverflow = error instanceof RequestError && error.kind === 'overflow'
  return isOverflow && cap > MODEST_MAX_TOKENS && new RegExp(`\\b${cap}\\b`).test(error.message)
}

/** The smallest cap that the refusal names, or else half of the last one. */
function adaptMaxTokens(refusal: string, { maxTokens }: MessagesQuirks): Partial<MessagesQuirks> | null {
  if (!/max_?tokens/i.test(refusal) || /budget/.test(refusal)) return null
  const numbers = (refusal.match(/(?<![\w-])\d{4,6}(?![\w-])/g) ?? []).map(Number)
  const named = Math.min(...numbers)
  const cap = named < (maxTokens ?? Infinity) ? named : (maxTokens ?? USUAL_MAX_TOKENS) / 2
  return cap >= LEAST_MAX_TOKENS ? { maxTokens: Math.floor(cap) } : null
}
