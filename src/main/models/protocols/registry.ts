import { PROTOCOL_NAMES, type ProtocolChoice, type ProtocolName } from '#contract/model-options'
import { chatAdapter } from './chat/adapter'
import { messagesAdapter } from './messages/adapter'
import { ollamaAdapter } from './ollama/adapter'
import type { ProtocolAdapter } from './protocol'
import { responsesAdapter } from './responses/adapter'

export const ADAPTERS: Record<ProtocolName, ProtocolAdapter> = {
  chat: chatAdapter,
  responses: responsesAdapter,
  messages: messagesAdapter,
  ollama: ollamaAdapter,
}

/** Where several protocols are the default at an address, the last in `PROTOCOLS` wins. */
export function chooseProtocol(baseUrl: string, choice: ProtocolChoice = 'auto'): ProtocolName {
  if (choice !== 'auto') return choice
  return PROTOCOL_NAMES.findLast((name) => ADAPTERS[name].isDefaultAt(baseUrl)) ?? 'chat'
}
