import type { OpenAI } from 'openai'
import type { ModelRequest } from '../../../agent/model'
import { findFamily } from '../../families'
import { providerAt } from '../../profiles/endpoint'
import { listOpenAiModels, streamOpenAi } from '../openai-client'
import { cacheKeyFor, lacksRoute, matchQuirk, type ProtocolAdapter, type RequestTarget } from '../protocol'
import { readStream } from '../read-stream'
import { makeWellFormed } from '../wire-format'
import { addCacheMarks, type ChatQuirks, wireMessages } from './messages'
import { ReplyAssembler } from './reply'
import { adaptThinking, thinkingFields, UNWANTED } from './thinking'

type Body = OpenAI.ChatCompletionCreateParamsStreaming
type Change = Partial<ChatQuirks> | null

/** The code is Azure's, for a model that lacks the operation. */
const ASKS_FOR_RESPONSES = /v1\/responses|\bresponses (api|endpoint)|OperationNotSupported/i
const QUIRK_PATTERNS = {
  signsCalls: /thought.signature/i,
  noStreamOptions: /stream_options/,
  noCacheMarks: /cache_control/,
  repliesAfterTools: /user.{0,20} after (\w+ )?\W?tool|roles must\s+alternate/i,
}

/** The Chat Completions protocol. */
export const chatAdapter: ProtocolAdapter<ChatQuirks> = {
  isDefaultAt: () => true,
  async send(request, target, onDelta, stop) {
    const body = await buildBody(request, target)
    const open = (until: AbortSignal): AsyncIterable<unknown> =>
      streamOpenAi(
        target.connection,
        (client, signal) => client.chat.completions.create(body, { signal }),
        until,
      )
    return readStream(open, new ReplyAssembler(onDelta), stop)
  },
  listModels: listOpenAiModels,
  adapt: (refusal, request, quirks, model) =>
    adaptThinking(refusal, request, quirks, model) ??
    matchQuirk<ChatQuirks>(QUIRK_PATTERNS, quirks, refusal) ??
    adaptCapName(quirks, refusal, request),
  suggestProtocol(refusal, model) {
    if (ASKS_FOR_RESPONSES.test(refusal.text)) return 'responses'
    // Many gateways for Claude Code serve nothing else.
    return findFamily(model).maker === 'anthropic' && lacksRoute(refusal) ? 'messages' : null
  },
}

/** No temperature: reasoning models reject it. */
async function buildBody(request: ModelRequest, target: RequestTarget<ChatQuirks>): Promise<Body> {
  const { system, tools, maxOutputTokens } = request
  const { model, quirks, connection } = target
  const provider = providerAt(connection.endpoint.baseUrl)
  const isOpenAi = provider === 'openai' || provider === 'azure'
  const capField = isOpenAi === Boolean(quirks.capSwapped) ? 'max_tokens' : 'max_completion_tokens'
  const messages = await wireMessages(request.messages, target)
  if (system.trim()) messages.unshift({ role: 'system', content: system })
  const { cache } = findFamily(model)
  // Writing to the cache costs extra, and no later request extends a single question without tools.
  const isExtended = tools.length > 0 || request.messages.length > 1
  // Gateways pass the marks on. Anthropic's own compatible address has no cache.
  const marksCache = cache === 'marks' && provider !== 'anthropic' && isExtended && !quirks.noCacheMarks
  const functions = tools.map(({ name, description, parameters }) => ({
    type: 'function' as const,
    function: { name, description, parameters },
  }))
  return makeWellFormed<Body>({
    model,
    messages: marksCache ? addCacheMarks(messages) : messages,
    ...(functions.length > 0 && { tools: functions }),
    ...thinkingFields(request, target),
    prompt_cache_key: cacheKeyFor(request, target),
    ...(maxOutputTokens && !quirks.noCap ? { [capField]: maxOutputTokens } : {}),
    stream: true,
    ...(!quirks.noStreamOptions && { stream_options: { include_usage: true } }),
  })
}

function adaptCapName(quirks: ChatQuirks, refusal: string, request: ModelRequest): Change {
  if (!request.maxOutputTokens || quirks.noCap || quirks.capSwapped) return null
  const isAboutName = UNWANTED.test(refusal) || /\buse\b/i.test(refusal)
  return isAboutName && /max_(completion_|output_)?tokens/.test(refusal) ? { capSwapped: true } : null
}
