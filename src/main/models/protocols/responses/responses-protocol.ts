import type { OpenAI } from 'openai'
import type { ModelRequest } from '../../../agent/model'
import { originOf } from '../../profiles/endpoint'
import { type Connection, Exchange } from '../../request/exchange'
import { isAzureDeployment } from '../../profiles/hosts'
import type { Protocol, Recipient } from '../protocol'
import { effortFor } from '../../request/quirks'
import { wellFormed } from '../well-formed'
import { inputItems } from './input-items'
import { ResponseAssembler } from './response-assembler'

type Body = OpenAI.Responses.ResponseCreateParamsStreaming

/** OpenAI refuses a lower cap. */
const LEAST_OUTPUT_TOKENS = 16

/** The Responses protocol. The server keeps nothing, so each request holds the whole conversation. */
export const askResponses: Protocol = async (request, recipient, onDelta, stop) => {
  const body = await bodyOf(request, recipient)
  const assembler = new ResponseAssembler(onDelta)
  const events = new Exchange(routed(recipient.connection)).stream(
    (client, signal) => client.responses.create(body, { signal }),
    stop,
  )
  for await (const event of events) {
    assembler.add(event)
    if (assembler.finished) break
  }
  return assembler.finish()
}

function routed(connection: Connection): Connection {
  const { baseUrl, key } = connection.endpoint
  if (!isAzureDeployment(baseUrl)) return connection
  return { ...connection, endpoint: { baseUrl: `${originOf(baseUrl)}/openai/v1`, key } }
}

async function bodyOf(request: ModelRequest, recipient: Recipient): Promise<Body> {
  const { system, messages, tools, maxOutputTokens: cap } = request
  const { model, quirks } = recipient
  const functions = tools.map(({ name, description, parameters }) => {
    // Strict is the default here, and would make every optional parameter required.
    const tool = {
      type: 'function',
      name,
      description,
      parameters,
      ...(!quirks.noStrict && { strict: false }),
    }
    return tool as OpenAI.Responses.FunctionTool
  })
  const effort = effortFor(request, quirks)
  const summarises = effort !== 'none' && !quirks.noSummary
  return wellFormed<Body>({
    model,
    ...(system.trim() && { instructions: system }),
    input: await inputItems(messages, recipient),
    ...(functions.length > 0 && { tools: functions }),
    ...(effort && { reasoning: { effort, ...(summarises && { summary: 'auto' }) } }),
    ...(cap && !quirks.noCap ? { max_output_tokens: Math.max(cap, LEAST_OUTPUT_TOKENS) } : {}),
    ...(!quirks.noInclude && { include: ['reasoning.encrypted_content'] }),
    store: false,
    stream: true,
  })
}
