import { isRecord, parseJson } from '#contract/json'
import { type Part, type Reply, textPart } from '#contract/messages'
import type { Check, CheckResult } from '#contract/model-commands'
import { TurnError, type TurnFailure } from '#contract/errors'
import type { ModelRequest, ToolDefinition } from '../../agent/model'
import type { Secrets } from '../../system/secrets/secrets'
import type { BlobStore } from '../../system/storage/blobs'
import type { KnownModel } from '../catalogue/known-model'

const GREEN_SQUARE =
  'iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAATElEQVR42u3PQQkAAAgAsesfxZRG8C0MVmA1/SYgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgcFk2DaCX2X5IcQAAAABJRU5ErkJggg=='
const CALL_MARKUP = /<\/?tool_call|<function[=_ ]|\[TOOL_CALLS]|tool▁call|"name"\s*:\s*"report_word"/
const MAX_SAID_CHARACTERS = 200

const TOOL: ToolDefinition = {
  name: 'report_word',
  description: 'Reports a word to the user.',
  parameters: { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] },
}

interface ConnectionCheck {
  check: Check
  open(): Promise<KnownModel>
  blobs: BlobStore
  secrets: Secrets
  signal: AbortSignal
}

async function buildRequest({ check, blobs }: ConnectionCheck): Promise<ModelRequest> {
  const build = (parts: Part[], tools: ToolDefinition[] = []): ModelRequest => ({
    system: 'This is a connection test. Do as you are asked, briefly.',
    messages: [{ role: 'user', parts }],
    tools,
  })
  if (check === 'stream') return build([textPart('Say "ready".')])
  if (check === 'tool') return build([textPart(`Call ${TOOL.name} with the word "ready".`)], [TOOL])
  const blob = await blobs.put(Buffer.from(GREEN_SQUARE, 'base64'))
  const question = textPart('What colour is this image? Answer with one English word.')
  return build([question, { type: 'image', blob, mediaType: 'image/png' }])
}

function findFlaw(check: Check, reply: Reply): Extract<CheckResult, { said: string }>['outcome'] | null {
  if (check === 'stream') return reply.text.trim() || reply.reasoning.trim() ? null : 'empty'
  if (check === 'image') return /green|lime|绿/i.test(reply.text) ? null : 'image-unseen'
  const [call] = reply.calls
  if (!call) return 'no-call'
  const input = parseJson(call.arguments)
  return call.name === TOOL.name && isRecord(input) && typeof input.word === 'string' ? null : 'bad-call'
}

/** Sends one real request. The first failure is the answer, since the user is waiting. */
export async function runCheck(test: ConnectionCheck): Promise<CheckResult> {
  const firstFailure = new AbortController()
  const failures: TurnFailure[] = []
  let streamed = ''
  const quoted = (text: string): string => test.secrets.conceal(text).trim().slice(0, MAX_SAID_CHARACTERS)
  try {
    const model = await test.open()
    const reply = await model.reply(
      await buildRequest(test),
      {
        delta: ({ text = '' }) => void (streamed += text),
        retrying({ failure }) {
          failures.push(failure)
          firstFailure.abort()
        },
      },
      AbortSignal.any([test.signal, firstFailure.signal]),
    )
    if (test.signal.aborted) return { outcome: 'stopped' }
    if (test.check === 'tool' && reply.calls.length === 0 && CALL_MARKUP.test(streamed + reply.reasoning)) {
      return { outcome: 'call-as-text', said: quoted(streamed) }
    }
    if (failures[0]) return { outcome: 'failed', failure: failures[0] }
    const flaw = findFlaw(test.check, reply)
    if (flaw) return { outcome: flaw, said: quoted(reply.text) }
    // Opened again, because a local server knows the window only once it has loaded the model.
    const { limits } = await test.open()
    return { outcome: 'passed', contextWindow: limits.contextWindow }
  } catch (error) {
    if (error instanceof TurnError) return { outcome: 'failed', failure: error.failure }
    throw error
  }
}
