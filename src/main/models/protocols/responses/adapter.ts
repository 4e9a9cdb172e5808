import type { OpenAI } from 'openai'
import type { ModelRequest } from '../../../agent/model'
import { isAzureDeployment, parseOrigin, providerAt } from '../../profiles/endpoint'
import type { Connection } from '../../request/exchange'
import { listOpenAiModels, streamOpenAi } from '../openai-client'
import { cacheKeyFor, effortFor, matchQuirk, type ProtocolAdapter, type RequestTarget } from '../protocol'
import { makeWellFormed } from '../wire-format'
import { inputItems, readReasoningItems, type ResponsesQuirks } from './messages'
import { ResponseAssembler } from './reply'

type Body = OpenAI.Responses.ResponseCreateParamsStreaming
type Change = Partial<ResponsesQuirks> | null

/** OpenAI refuses a lower cap. */
const LEAST_OUTPUT_TOKENS = 16

const ASKS_FOR_CHAT =
  /chat\/completions|(not supported|unsupported).{0,30}responses|responses api is (not|enabled only)|OperationNotSupported/i
const QUIRK_PATTERNS = {
  noSummary: /reasoning.summar/i,
  noInclude: /encrypted content is not supported|['"`]include['"`]|^include\b/im,
  noStrict: /\bstrict\b/,
  noItemIds: /item\b.{0,20}\brs_|input\[\d+\]\.id\b/i,
}

/** The Responses protocol. The server keeps nothing, so each request holds the whole conversation. */
export const responsesAdapter: ProtocolAdapter<ResponsesQuirks> = {
  isDefaultAt: (baseUrl) => ['openai', 'azure'].includes(providerAt(baseUrl)) && !isAzureDeployment(baseUrl),
  async send(request, target, onDelta, stop) {
    const body = await buildBody(request, target)
    const assembler = new ResponseAssembler(onDelta)
    const events = streamOpenAi(
      leaveAzureDeployment(target.connection),
      (client, signal) => client.responses.create(body, { signal }),
      stop,
    )
    for await (const event of events) {
      assembler.add(event)
      if (assembler.finished) break
    }
    return assembler.finish()
  },
  listModels: listOpenAiModels,
  adapt: (refusal, request, quirks) =>
    matchQuirk<ResponsesQuirks>(QUIRK_PATTERNS, quirks, refusal) ?? adaptEncrypted(quirks, refusal, request),
  suggestProtocol({ kind, text }) {
    const lacksSomethingElse = /model_not_found|DeploymentNotFound|\bitem\b|image/i.test(text)
    const lacksRoute = kind === 'not-a-model' || (kind === 'not-found' && !lacksSomethingElse)
    return lacksRoute || ASKS_FOR_CHAT.test(text) ? 'chat' : null
  },
}

function leaveAzureDeployment(connection: Connection): Connection {
  const { baseUrl, key } = connection.endpoint
  if (!isAzureDeployment(baseUrl)) return connection
  return { ...connection, endpoint: { baseUrl: `${parseOrigin(baseUrl)}/openai/v1`, key } }
}

async function buildBody(request: ModelRequest, target: RequestTarget<ResponsesQuirks>): Promise<Body> {
  const { system, messages, tools, maxOutputTokens: cap } = request
  const { model, quirks } = target
  // Strict is the default here, and would make every optional parameter required.
  const strictness = quirks.noStrict ? {} : { strict: false }
  const functions = tools.map(
    ({ name, description, parameters }) =>
      ({ type: 'function', name, description, parameters, ...strictness }) as OpenAI.Responses.FunctionTool,
  )
  const effort = effortFor(request, quirks)
  const summarises = effort !== 'none' && !quirks.noSummary
  return makeWellFormed<Body>({
    model,
    ...(system.trim() && { instructions: system }),
    input: await inputItems(messages, target),
    ...(functions.length > 0 && { tools: functions }),
    ...(effort && { reasoning: { effort, ...(summarises && { summary: 'auto' }) } }),
    ...(cap && !quirks.noCap ? { max_output_tokens: Math.max(cap, LEAST_OUTPUT_TOKENS) } : {}),
    ...(!quirks.noInclude && { include: ['reasoning.encrypted_content'] }),
    prompt_cache_key: cacheKeyFor(request, target),
    store: false,
    stream: true,
  })
}

/** Only the reasoning so far is left out. New reasoning will be readable again. */
function adaptEncrypted({ unreadable }: ResponsesQuirks, refusal: string, request: ModelRequest): Change {
  if (!/encrypted.content|item\b.{0,20}\brs_/i.test(refusal)) return null
  const written = request.messages
    .flatMap((message) => (message.role === 'assistant' ? readReasoningItems(message.reply) : []))
    .map(({ item }) => item.encrypted_content)
  const all = new Set([...(unreadable ?? []), ...written])
  return all.size > (unreadable?.size ?? 0) ? { unreadable: all } : null
}
