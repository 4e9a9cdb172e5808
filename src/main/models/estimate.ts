import type { Reply, Usage } from '#contract/messages'
import type { Message, ModelRequest } from '../agent/model'

const TOKENS_PER_IMAGE = 1200
const TOKENS_PER_MESSAGE = 4

type Written = Pick<Reply, 'text' | 'reasoning' | 'calls'>

/** For servers that report no usage, and replies that were stopped before they could. */
export function estimateUsage({ system, tools, messages }: ModelRequest, written: Written): Usage {
  const input = tokensIn(system + JSON.stringify(tools)) + sum(messages.map(tokensInMessage))
  return { input, output: tokensInReply(written), cached: 0, estimated: true }
}

function tokensInMessage(message: Message): number {
  if (message.role === 'assistant') return TOKENS_PER_MESSAGE + tokensInReply(message.reply)
  const parts = message.parts.map((part) => (part.type === 'text' ? tokensIn(part.text) : TOKENS_PER_IMAGE))
  return TOKENS_PER_MESSAGE + sum(parts)
}

function tokensInReply({ text, reasoning, calls }: Written): number {
  return tokensIn(text + reasoning) + sum(calls.map((call) => tokensIn(call.name + call.arguments)))
}

/** Four ASCII characters make about a token, and so does one Chinese character, which takes three bytes. */
function tokensIn(text: string): number {
  const wide = (Buffer.byteLength(text) - text.length) / 2
  return Math.ceil(wide + (text.length - wide) / 4)
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0)
}
