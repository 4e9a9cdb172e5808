import type { Anthropic } from '@anthropic-ai/sdk'
import type { ModelRequest } from '../../../agent/model'
import { effortFor } from '../protocol'
import { isThinking, type MessagesQuirks, readThinking, type WireMessage } from './messages'

type Fields = Pick<Anthropic.MessageCreateParams, 'thinking' | 'output_config'>
type Change = Partial<MessagesQuirks> | null

const LEAST_BUDGET = 1024
const BUDGETS: Record<string, number> = { minimal: LEAST_BUDGET, low: 4000, medium: 10_000, high: 24_000 }
const LARGEST_BUDGET = 32_000
const LEVELS = ['low', 'medium', 'high', 'xhigh', 'max'] as const

interface ThinkingJob {
  request: ModelRequest
  quirks: MessagesQuirks
  /** The kind of thinking that the model takes, if it is a Claude model. */
  claude: MessagesQuirks['thinking']
  messages: WireMessage[]
  maxTokens: number
}

/** The fields that say how much to think. Other makers' models take a budget, and some the level too. */
export function thinkingFields({ request, quirks, claude, messages, maxTokens }: ThinkingJob): Fields {
  const kind = quirks.thinking ?? claude ?? 'budget'
  const effort = effortFor(request, quirks)
  if (kind === 'none') return {}
  if (effort === 'none')
    return { thinking: { type: quirks.thinksBetweenTools ? 'between_tools' : 'disabled' } }

  const takesLevel = effort && !quirks.noOutputConfig && (kind === 'adaptive' || !claude)
  const level = takesLevel && { output_config: { effort: LEVELS.find((each) => each === effort) ?? 'low' } }
  if (kind === 'adaptive') {
    // A side request has no tools, and nobody reads its thinking.
    if (!effort && request.tools.length === 0) return {}
    // The newer models send no text of their thinking unless asked.
    return { thinking: { type: 'adaptive', ...(!quirks.noDisplay && { display: 'summarized' }) }, ...level }
  }
  if (!effort) return {}
  let budget = BUDGETS[effort] ?? LARGEST_BUDGET
  // The cap falls with each step as the window fills, and every change of the budget loses the cache.
  while (budget > maxTokens * 0.75) budget = Math.floor(budget / 2)
  const canThink = budget >= LEAST_BUDGET && !beganWithoutThinking(messages)
  return { ...(canThink && { thinking: { type: 'enabled', budget_tokens: budget } }), ...level }
}

/** With a budget, thinking cannot be turned on inside a tool loop, such as one that another model began. */
function beganWithoutThinking(messages: WireMessage[]): boolean {
  const asked = messages.findLastIndex(
    ({ role, content }) => role === 'user' && content.every(({ type }) => type !== 'tool_result'),
  )
  const opening = messages[asked + 1]?.content[0]
  return opening !== undefined && !isThinking(opening)
}

/** What to change after a refusal that is about thinking or effort. */
export function adaptThinking(refusal: string, request: ModelRequest, quirks: MessagesQuirks): Change {
  if (/signature|cannot be modified|invalid .?data.? in/i.test(refusal)) return dropThinking(request, quirks)
  if (/must be passed back|reasoning_content is missing/i.test(refusal))
    return quirks.fillsThinking ? null : { fillsThinking: true }

  const { effort } = request
  const sent = effortFor(request, quirks)
  const replaceEffort = (level: typeof effort | null): Change =>
    effort && level !== sent ? { efforts: { ...quirks.efforts, [effort]: level } } : {}
  if (!/thinking/i.test(refusal)) {
    if (!sent || quirks.noOutputConfig || !/output_config|effort/i.test(refusal)) return null
    const isAboveHigh = LEVELS.findIndex((level) => level === sent) > LEVELS.indexOf('high')
    return isAboveHigh ? replaceEffort('high') : { noOutputConfig: true }
  }
  if (/display/.test(refusal) && !quirks.noDisplay) return { noDisplay: true }
  if (sent === 'none') {
    const hasNotes = /between_tools/.test(refusal) && !quirks.thinksBetweenTools
    return hasNotes ? { thinksBetweenTools: true } : replaceEffort('low')
  }
  if (/adaptive/.test(refusal) && !quirks.thinking)
    return { thinking: /type\.enabled.{0,20}not supported/.test(refusal) ? 'adaptive' : 'budget' }
  if (quirks.thinking === 'none') return dropThinking(request, quirks)
  return { thinking: 'none', ...replaceEffort(null) }
}

/** Only the thinking so far is left out. New thinking will be readable again. */
function dropThinking({ messages }: ModelRequest, { unreadable }: MessagesQuirks): Change {
  const written = messages.flatMap((message) =>
    message.role === 'assistant' ? (readThinking(message.reply)?.prefix ?? []) : [],
  )
  const all = new Set([...(unreadable ?? []), ...written])
  return all.size > (unreadable?.size ?? 0) ? { unreadable: all } : null
}
