import type { Anthropic } from '@anthropic-ai/sdk'
import type { ModelRequest } from '../../../agent/model'
import { tokensInRequest } from '../../../agent/tokens'
import { findFamily } from '../../families'
import { providerAt } from '../../profiles/endpoint'
import { lacksRoute, matchQuirk, type ProtocolAdapter, type RequestTarget } from '../protocol'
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
const LEAST_MAX_TOKENS = 1024

/** Anthropic's Messages protocol. */
export const messagesAdapter: ProtocolAdapter<MessagesQuirks> = {
  isDefaultAt(baseUrl) {
    const { host, pathname } = new URL(baseUrl)
    return providerAt(baseUrl) === 'anthropic' || ANTHROPIC_STYLE.test(host + pathname)
  },
  async send(request, target, onDelta, stop) {
    const { body, prefix } = await buildBody(request, target)
    const assembler = new MessageAssembler(onDelta, prefix)
    return readStream((signal) => streamMessages(target.connection, body, signal), assembler, stop)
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
  const room = Math.floor(Math.max(window - tokensInRequest(request) * 1.1, window / 32))
  const wanted = Math.min(
    limits.maxOutputTokens ?? findFamily(model).maxOutputTokens ?? USUAL_MAX_TOKENS,
    room,
  )
  return Math.min(request.maxOutputTokens ?? wanted, quirks.maxTokens ?? Infinity)
}

/** The smallest cap that the refusal names, or else half of the last one. */
function adaptMaxTokens(refusal: string, { maxTokens }: MessagesQuirks): Partial<MessagesQuirks> | null {
  if (!/max_?tokens/i.test(refusal) || /budget/.test(refusal)) return null
  const numbers = (refusal.match(/(?<![\w-])\d{4,6}(?![\w-])/g) ?? []).map(Number)
  const named = Math.min(...numbers)
  const cap = named < (maxTokens ?? Infinity) ? named : (maxTokens ?? USUAL_MAX_TOKENS) / 2
  return cap >= LEAST_MAX_TOKENS ? { maxTokens: Math.floor(cap) } : null
}
