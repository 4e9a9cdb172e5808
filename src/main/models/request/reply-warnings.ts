import type { Reply, ReplyWarning } from '#contract/messages'
import type { Message, ModelRequest } from '../../agent/model'
import { tokensInRequest } from '../../agent/tokens'
import { providerAt } from '../profiles/hosts'
import { earlierWarnings, imagesIn, refusedEarlier } from '../catalogue/image-limits'
import { effortFor, type Quirks } from './quirks'
import { holdsToolMarkup } from '../protocols/tool-markup'
import { wireName } from '../protocols/wire-tools'

/** Wide enough that a poor estimate alone does not set the warning off. */
const CUT_SHARE = 0.6
const CUT_TOKENS = 1500

/** What the user should know about how a reply came about. A conversation is told once for each model. */
export function replyWarnings(reply: Reply, request: ModelRequest, quirks: Quirks): ReplyWarning[] {
  const found: ReplyWarning[] = []
  const { effort, messages, tools } = request
  if (wasPromptCut(reply, request)) found.push({ kind: 'prompt-cut', detail: String(reply.usage?.input) })
  if (effort && effortFor(request, quirks) !== effort) found.push({ kind: 'effort-refused', detail: effort })
  const blobs = new Set(imagesIn(messages).map(({ blob }) => blob))
  if (quirks.noImages && blobs.size > 0) found.push({ kind: 'images-unseen', detail: '' })
  const known = refusedEarlier(messages, reply.model)
  const refused = quirks.refusedImages?.filter((blob) => blobs.has(blob) && !known.includes(blob)) ?? []
  if (refused.length > 0) found.push({ kind: 'image-refused', detail: refused.join() })
  if (providerAt(`https://${reply.host}`) === 'anthropic') found.push({ kind: 'no-cache', detail: '' })
  for (const { name } of tools) {
    if (quirks.refusedTools?.includes(wireName(name))) found.push({ kind: 'tool-refused', detail: name })
  }

  const told = earlierWarnings(messages, reply.model)
  const fresh = found.filter(({ kind, detail }) =>
    told.every((earlier) => earlier.kind !== kind || (kind !== 'prompt-cut' && earlier.detail !== detail)),
  )
  // This one is the reason why the turn ends, so it is given every time.
  return holdsToolMarkup(reply, request) ? [...fresh, { kind: 'tool-markup', detail: '' }] : fresh
}

/** Ollama drops what does not fit and says nothing. Reasoning and images are not counted: they may not be sent. */
function wasPromptCut({ usage }: Reply, request: ModelRequest): boolean {
  if (!usage || usage.estimated) return false
  const messages = request.messages.map((message): Message =>
    message.role === 'assistant'
      ? { ...message, reply: { ...message.reply, reasoning: '' } }
      : { ...message, parts: message.parts.filter((part) => part.type === 'text') },
  )
  const sent = tokensInRequest({ ...request, messages })
  return usage.input < sent * CUT_SHARE && sent - usage.input > CUT_TOKENS
}
