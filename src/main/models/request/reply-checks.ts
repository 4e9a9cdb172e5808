import { type Reply, type ReplyWarning, textPart, type Usage } from '#contract/messages'
import type { Message, ModelRequest } from '../../agent/model'
import { tokensInRequest } from '../../agent/tokens'
import { type Answer, effortFor, type Quirks } from '../protocols/protocol'
import { blankOutCode } from '../protocols/text-assembler'
import { wireName } from '../protocols/wire-format'
import { earlierWarnings, imagesIn, refusedEarlier } from './image-limits'

/** Wide enough that a poor estimate alone does not cause the warning. */
const CUT_SHARE = 0.6
const CUT_TOKENS = 1500

/** What the user should know about a reply. Each warning is given once for a conversation and model. */
export function findWarnings(
  reply: Reply,
  request: ModelRequest,
  quirks: Quirks,
  window: number | null,
): ReplyWarning[] {
  const found: ReplyWarning[] = []
  const { effort, messages, tools } = request
  if (wasPromptCut(reply, request, window))
    found.push({ kind: 'prompt-cut', detail: String(reply.usage?.input) })
  if (effort && effortFor(request, quirks) !== effort) found.push({ kind: 'effort-refused', detail: effort })
  const blobs = new Set(imagesIn(messages).map(({ blob }) => blob))
  if (quirks.noImages && blobs.size > 0) found.push({ kind: 'images-unseen', detail: '' })
  const known = refusedEarlier(messages, reply.model)
  const refused = quirks.refusedImages?.filter((blob) => blobs.has(blob) && !known.includes(blob)) ?? []
  if (refused.length > 0) found.push({ kind: 'image-refused', detail: refused.join() })
  for (const { name } of tools) {
    if (quirks.refusedTools?.includes(wireName(name))) found.push({ kind: 'tool-refused', detail: name })
  }

  const given = earlierWarnings(messages, reply.model)
  const fresh = found.filter(({ kind, detail }) =>
    given.every((earlier) => earlier.kind !== kind || (kind !== 'prompt-cut' && earlier.detail !== detail)),
  )
  // This warning is the reason why the turn ends, so it is given every time.
  return holdsToolMarkup(reply, request) ? [...fresh, { kind: 'tool-markup', detail: '' }] : fresh
}

/** Some servers drop what does not fit and say nothing. Reasoning and images are not counted: they may not be sent. */
function wasPromptCut({ usage }: Reply, request: ModelRequest, window: number | null): boolean {
  if (!usage || usage.estimated) return false
  if (usage.input === window) return true
  const messages = request.messages.map((message): Message =>
    message.role === 'assistant'
      ? { ...message, reply: { ...message.reply, reasoning: '' } }
      : { ...message, parts: message.parts.filter((part) => part.type === 'text') },
  )
  const sent = tokensInRequest({ ...request, messages })
  return usage.input < sent * CUT_SHARE && sent - usage.input > CUT_TOKENS
}

const MARKUP =
  /<tool_call>\s*[{<\w]|<function=[\w.-]+>|<function_calls>|\[TOOL_CALLS\]|<[|｜]tool[_▁]calls?[_▁](section_)?begin[|｜]>/
const ASK_AGAIN =
  'Your last reply wrote a tool call as plain text, so nothing was run. Make the call again through the tool-calling interface, with no markup in your text.'

/** Whether the model tried to call one of its tools and the server passed that on as text. */
export function holdsToolMarkup({ text, calls, finish }: Reply, { tools }: ModelRequest): boolean {
  if (calls.length > 0 || finish !== 'complete') return false
  const at = blankOutCode(text).search(MARKUP)
  return at >= 0 && tools.some(({ name }) => text.includes(name, at))
}

export function askForProperCall(request: ModelRequest, reply: Reply): ModelRequest {
  const correction: Message = { role: 'user', parts: [textPart(ASK_AGAIN)] }
  return { ...request, messages: [...request.messages, { role: 'assistant', reply }, correction] }
}

const LITTLE_OUTPUT = 32
const SMALLEST_USUAL_WINDOW = 8192

/** Some servers report a full window as a reply that reached its length limit almost at once. */
export function isWindowFull(
  answer: Answer,
  usage: Usage,
  request: ModelRequest,
  window: number | null,
): boolean {
  const isTiny = usage.output < Math.min(LITTLE_OUTPUT, (request.maxOutputTokens ?? Infinity) / 2)
  if (answer.finish !== 'length' || !isTiny) return false
  // Without a count, an empty reply may have spent its whole allowance on hidden reasoning.
  const isEmpty = !usage.estimated && !answer.text && !answer.reasoning && answer.calls.length === 0
  return isEmpty || usage.input >= 0.9 * Math.min(window ?? Infinity, SMALLEST_USUAL_WINDOW)
}
