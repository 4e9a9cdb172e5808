import type { OpenAI } from 'openai'
import type { ModelRequest } from '../../../agent/model'
import { Exchange } from '../../request/exchange'
import { RequestError } from '../../request/request-error'
import { providerAt } from '../../profiles/hosts'
import type { Protocol, Recipient } from '../protocol'
import { effortFor } from '../../request/quirks'
import { wellFormed } from '../well-formed'
import { withCacheMarks } from './cache-marks'
import { ReplyAssembler } from './reply-assembler'
import { wireMessages } from './wire-messages'

type Body = OpenAI.ChatCompletionCreateParamsStreaming

/** How long the usage may take after the finish reason. Some servers never close the stream. */
const USAGE_WAIT_MS = 5000

/** The Chat Completions protocol. */
export const askChat: Protocol = async (request, recipient, onDelta, stop) => {
  const body = await bodyOf(request, recipient)
  const assembler = new ReplyAssembler(onDelta)
  const enough = new AbortController()
  let usageWait: NodeJS.Timeout | undefined
  const chunks = new Exchange(recipient.connection).stream(
    (client, signal) => client.chat.completions.create(body, { signal }),
    AbortSignal.any([stop, enough.signal]),
  )
  try {
    for await (const chunk of chunks) {
      assembler.add(chunk)
      clearTimeout(usageWait)
      if (assembler.finished) usageWait = setTimeout(() => enough.abort(), USAGE_WAIT_MS)
    }
  } catch (error) {
    // After the finish reason, a broken connection costs only the usage.
    if (!(assembler.finished && error instanceof RequestError && error.kind === 'incomplete')) throw error
  } finally {
    clearTimeout(usageWait)
  }
  return assembler.finish()
}

/** No temperature: reasoning models reject it. */
async function bodyOf(request: ModelRequest, recipient: Recipient): Promise<Body> {
  const { system, tools, maxOutputTokens } = request
  const { model, quirks, connection } = recipient
  const isOpenRouter = providerAt(connection.endpoint.baseUrl) === 'openrouter'
  const messages = await wireMessages(request.messages, recipient)
  if (system.trim()) messages.unshift({ role: 'system', content: system })
  const marksCache = isOpenRouter && /claude|^anthropic\//i.test(model) && !quirks.noCacheMarks
  const functions = tools.map(({ name, description, parameters }) => ({
    type: 'function' as const,
    function: { name, description, parameters },
  }))
  const effort = effortFor(request, quirks)
  return wellFormed<Body>({
    model,
    messages: marksCache ? withCacheMarks(messages) : messages,
    ...(functions.length > 0 && { tools: functions }),
    ...(effort && (isOpenRouter ? { reasoning: { effort } } : { reasoning_effort: effort })),
    ...(maxOutputTokens && !quirks.noCap ? { [quirks.capField]: maxOutputTokens } : {}),
    stream: true,
    ...(!quirks.noStreamOptions && { stream_options: { include_usage: true } }),
  })
}
