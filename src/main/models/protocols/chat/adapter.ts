import type { OpenAI } from 'openai'
import type { ModelRequest } from '../../../agent/model'
import { providerAt } from '../../profiles/endpoint'
import { RequestError } from '../../request/request-error'
import { listOpenAiModels, streamOpenAi } from '../openai-client'
import { effortFor, matchQuirk, type ProtocolAdapter, type RequestTarget } from '../protocol'
import { makeWellFormed } from '../wire-format'
import { addCacheMarks, type ChatQuirks, wireMessages } from './messages'
import { ReplyAssembler } from './reply'

type Body = OpenAI.ChatCompletionCreateParamsStreaming
type Change = Partial<ChatQuirks> | null

/** How long the usage may take after the finish reason. Some servers never close the stream. */
const USAGE_WAIT_MS = 5000

/** The code is Azure's, for a model that lacks the operation. */
const ASKS_FOR_RESPONSES = /v1\/responses|\bresponses (api|endpoint)|OperationNotSupported/i
const UNWANTED = /unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected/i
const QUIRK_PATTERNS = {
  signsCalls: /thought.signature/i,
  noStreamOptions: /stream_options/,
  noCacheMarks: /cache_control/,
}

/** The Chat Completions protocol. */
export const chatAdapter: ProtocolAdapter<ChatQuirks> = {
  isDefaultAt: () => true,
  cachesPromptsAt: (baseUrl) => providerAt(baseUrl) !== 'anthropic',
  async send(request, target, onDelta, stop) {
    const body = await buildBody(request, target)
    const assembler = new ReplyAssembler(onDelta)
    const usageTimeout = new AbortController()
    let usageWait: NodeJS.Timeout | undefined
    const chunks = streamOpenAi(
      target.connection,
      (client, signal) => client.chat.completions.create(body, { signal }),
      AbortSignal.any([stop, usageTimeout.signal]),
    )
    try {
      for await (const chunk of chunks) {
        assembler.add(chunk)
        clearTimeout(usageWait)
        if (assembler.finished) usageWait = setTimeout(() => usageTimeout.abort(), USAGE_WAIT_MS)
      }
    } catch (error) {
      // After the finish reason, a broken connection costs only the usage.
      if (!(assembler.finished && error instanceof RequestError && error.kind === 'incomplete')) throw error
    } finally {
      clearTimeout(usageWait)
    }
    return assembler.finish()
  },
  listModels: listOpenAiModels,
  adapt: (refusal, request, quirks) =>
    adaptReasoning(quirks, refusal) ??
    matchQuirk<ChatQuirks>(QUIRK_PATTERNS, quirks, refusal) ??
    adaptCapName(quirks, refusal, request),
  suggestProtocol: ({ text }) => (ASKS_FOR_RESPONSES.test(text) ? 'responses' : null),
}

/** No temperature: reasoning models reject it. */
async function buildBody(request: ModelRequest, target: RequestTarget<ChatQuirks>): Promise<Body> {
  const { system, tools, maxOutputTokens } = request
  const { model, quirks, connection } = target
  const provider = providerAt(connection.endpoint.baseUrl)
  const isOpenRouter = provider === 'openrouter'
  const isOpenAi = provider === 'openai' || provider === 'azure'
  const capField = isOpenAi === Boolean(quirks.capSwapped) ? 'max_tokens' : 'max_completion_tokens'
  const messages = await wireMessages(request.messages, target)
  if (system.trim()) messages.unshift({ role: 'system', content: system })
  const marksCache = isOpenRouter && /claude|^anthropic\//i.test(model) && !quirks.noCacheMarks
  const functions = tools.map(({ name, description, parameters }) => ({
    type: 'function' as const,
    function: { name, description, parameters },
  }))
  const effort = effortFor(request, quirks)
  return makeWellFormed<Body>({
    model,
    messages: marksCache ? addCacheMarks(messages) : messages,
    ...(functions.length > 0 && { tools: functions }),
    ...(effort && (isOpenRouter ? { reasoning: { effort } } : { reasoning_effort: effort })),
    ...(maxOutputTokens && !quirks.noCap ? { [capField]: maxOutputTokens } : {}),
    stream: true,
    ...(!quirks.noStreamOptions && { stream_options: { include_usage: true } }),
  })
}

function adaptReasoning({ noReasoning, reasoningFiller }: ChatQuirks, refusal: string): Change {
  if (noReasoning || !refusal.includes('reasoning_content')) return null
  if (UNWANTED.test(refusal)) return { noReasoning: true }
  // Some servers take an empty string and some do not.
  if (reasoningFiller === undefined) return { reasoningFiller: '' }
  return reasoningFiller === '' ? { reasoningFiller: '(none)' } : null
}

function adaptCapName(quirks: ChatQuirks, refusal: string, request: ModelRequest): Change {
  if (!request.maxOutputTokens || quirks.noCap || quirks.capSwapped) return null
  const isAboutName = UNWANTED.test(refusal) || /\buse\b/i.test(refusal)
  return isAboutName && /max_(completion_|output_)?tokens/.test(refusal) ? { capSwapped: true } : null
}
