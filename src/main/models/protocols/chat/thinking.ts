import type { Effort } from '#contract/messages'
import type { ModelRequest } from '../../../agent/model'
import { findFamily } from '../../families'
import { isLocalHost, providerAt } from '../../profiles/endpoint'
import { effortFor, type RequestTarget } from '../protocol'
import { type ChatQuirks, isMakersServer } from './messages'

type Change = Partial<ChatQuirks> | null

export const UNWANTED = /unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected/i
const NAMES_SWITCH =
  /enable_thinking|chat_template_kwargs|['"`.]thinking\b|\bthinking\.type|^thinking\b|: thinking\b/im
/** Alibaba has one switch for all the models that it hosts. */
const ALIBABA = /\.aliyuncs\.com$/

/** The fields that say whether and how much to reason. */
export function thinkingFields(request: ModelRequest, target: RequestTarget<ChatQuirks>): object {
  const { baseUrl } = target.connection.endpoint
  const effort = effortFor(request, target.quirks)
  if (!effort) return {}
  if (providerAt(baseUrl) === 'openrouter') return { reasoning: { effort } }
  const toggle = switchFields(effort, target)
  // The makers turn reasoning off with the switch alone. Other hosts may know only the level.
  const isSwitchEnough = effort === 'none' && (target.quirks.noLevel || isMakersServer(baseUrl))
  return { ...toggle, ...(!(toggle && isSwitchEnough) && { reasoning_effort: effort }) }
}

function switchFields(
  effort: Effort,
  { model, connection, quirks }: RequestTarget<ChatQuirks>,
): object | null {
  const { hostname } = new URL(connection.endpoint.baseUrl)
  const name = ALIBABA.test(hostname) ? 'enable_thinking' : findFamily(model).thinkingSwitch
  if (!name || quirks.noSwitch) return null
  const isOn = effort !== 'none'
  return {
    [name]: name === 'thinking' ? { type: isOn ? 'enabled' : 'disabled' } : isOn,
    // llama.cpp, vLLM and SGLang pass the switch to the chat template, which has one of these names for it.
    ...(isLocalHost(hostname) && { chat_template_kwargs: { enable_thinking: isOn, thinking: isOn } }),
  }
}

/** What to change after a refusal that is about the switch, or about the reasoning that was sent back. */
export function adaptThinking(
  refusal: string,
  request: ModelRequest,
  quirks: ChatQuirks,
  model: string,
): Change {
  const { noReasoning, reasoningFiller } = quirks
  if (refusal.includes('reasoning_content') && !noReasoning) {
    if (UNWANTED.test(refusal)) return { noReasoning: true }
    // Some servers take an empty string and some do not.
    if (reasoningFiller === undefined) return { reasoningFiller: '' }
    return reasoningFiller === '' ? { reasoningFiller: '(none)' } : null
  }
  const isAboutHistory = /messages|assistant/.test(refusal) && /\breasoning\b(?!.effort)/.test(refusal)
  if (isAboutHistory && UNWANTED.test(refusal) && !noReasoning) return { noReasoning: true }
  const effort = effortFor(request, quirks)
  if (!effort || quirks.noSwitch) return null
  if (NAMES_SWITCH.test(refusal)) return { noSwitch: true }
  // The next level would turn the switch on, so the switch is first tried alone.
  const triesSwitch = effort === 'none' && !quirks.noLevel && findFamily(model).thinkingSwitch
  return triesSwitch && refusal.includes('reasoning_effort') ? { noLevel: true } : null
}
