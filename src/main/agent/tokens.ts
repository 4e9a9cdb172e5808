import type { Part, Reply } from '#contract/messages'
import type { Message, ModelRequest } from './model'

const TOKENS_PER_IMAGE = 1200
const TOKENS_PER_MESSAGE = 6
const TOKENS_PER_CALL = 20
/** Tokenisers give a Chinese character between 0.6 and 1.5 tokens. Too high a guess is the safer mistake. */
const TOKENS_PER_WIDE_CHARACTER = 1.25

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0)
}

/** Four ASCII characters make about a token. A Chinese character takes three bytes. */
export function tokensIn(text: string): number {
  const wide = (Buffer.byteLength(text) - text.length) / 2
  return Math.ceil(wide * TOKENS_PER_WIDE_CHARACTER + (text.length - wide) / 4)
}

export function tokensInParts(parts: readonly Part[]): number {
  return sum(parts.map((part) => (part.type === 'text' ? tokensIn(part.text) : TOKENS_PER_IMAGE)))
}

export function tokensInReply(reply: Pick<Reply, 'text' | 'reasoning' | 'calls'>): number {
  const inCalls = reply.calls.map((call) => TOKENS_PER_CALL + tokensIn(call.name + call.arguments))
  return tokensIn(reply.text + reply.reasoning) + sum(inCalls)
}

export function tokensInMessage(message: Message): number {
  const content = message.role === 'assistant' ? tokensInReply(message.reply) : tokensInParts(message.parts)
  return TOKENS_PER_MESSAGE + content
}

/** Each step sizes its request several times, with the same list of tools. */
const toolTexts = new WeakMap<ModelRequest['tools'], string>()

export function tokensInRequest({ system, tools, messages }: ModelRequest): number {
  const toolText = toolTexts.get(tools) ?? JSON.stringify(tools)
  toolTexts.set(tools, toolText)
  return tokensIn(system + toolText) + sum(messages.map(tokensInMessage))
}

/** Keeps `characters` of the text, half from each end. */
export function withoutMiddle(text: string, characters: number, advice = ''): string {
  if (text.length <= characters) return text
  const half = Math.floor(characters / 2)
  const note = `[${text.length - 2 * half} characters were cut here.${advice && ` ${advice}`}]`
  return `${text.slice(0, half)}\n${note}\n${text.slice(text.length - half)}`.toWellFormed()
}

/** How many characters, half from each end, fit in `tokens`. */
export function charactersWithin(text: string, tokens: number): number {
  if (tokensIn(text) <= tokens) return text.length
  let half = Math.max(0, Math.floor(Math.min(text.length / 2, tokens * 2)))
  for (;;) {
    const taken = tokensIn(text.slice(0, half) + text.slice(text.length - half))
    if (taken <= tokens || half === 0) return 2 * half
    half = Math.max(0, Math.min(half - 1, Math.floor((half * tokens) / taken)))
  }
}

export function cutToTokens(text: string, tokens: number): string {
  return withoutMiddle(text, charactersWithin(text, tokens))
}
