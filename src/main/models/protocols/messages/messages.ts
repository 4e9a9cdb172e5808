import { createHash } from 'node:crypto'
import type { Anthropic } from '@anthropic-ai/sdk'
import { z } from 'zod'
import type { Part, Reply } from '#contract/messages'
import type { Message } from '../../../agent/model'
import type { Quirks, RequestTarget } from '../protocol'
import { loadImage, NO_OUTPUT, safeName, WireIds } from '../wire-format'

type Block = Anthropic.ContentBlockParam
type Target = RequestTarget<MessagesQuirks>

export interface WireMessage {
  role: 'user' | 'assistant'
  content: Block[]
}

export interface MessagesQuirks extends Quirks {
  /** The kind of thinking that the server takes, where that is not what the model's name suggests. */
  thinking?: 'adaptive' | 'budget' | 'none'
  /** The model cannot turn thinking off, but can keep it to notes between calls. */
  thinksBetweenTools?: boolean
  /** DeepSeek and Kimi demand thinking even before the calls that another model made. */
  fillsThinking?: boolean
  /** The `prefix` of each reply whose thinking the server refused, as after a change of account. */
  unreadable?: ReadonlySet<string>
  maxTokens?: number
  noDisplay?: boolean
  noOutputConfig?: boolean
  noCacheMarks?: boolean
}

/** A call is only a place here: its arguments are stored once, and compaction may shorten them. */
const storedBlockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('thinking'), thinking: z.string(), signature: z.string() }),
  z.object({ type: z.literal('redacted_thinking'), data: z.string() }),
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('tool_use') }),
])
export type StoredBlock = z.infer<typeof storedBlockSchema>

/** The blocks of a reply that holds thinking, in their order. `prefix` is the hash of the request that it answered. */
const storedSchema = z.object({ blocks: z.array(storedBlockSchema), prefix: z.string() })

export function readThinking({ opaque }: Reply): z.infer<typeof storedSchema> | undefined {
  return opaque?.thinking ? storedSchema.safeParse(opaque.thinking).data : undefined
}

export function isThinking({ type }: { type: string }): boolean {
  return type === 'thinking' || type === 'redacted_thinking'
}

const FILLER: Block = { type: 'thinking', thinking: '(none)', signature: '' }

/**
 * Each message depends only on those before it, so a longer history extends the cached prefix.
 * Claude binds its thinking to all that came before, `head` (the system prompt and tools) included, and refuses
 * it after any change there, such as a compaction. So it goes back to Claude only behind the same `prefix`.
 */
export async function wireMessages(
  messages: Message[],
  head: unknown,
  isClaude: boolean,
  target: Target,
): Promise<{ messages: WireMessage[]; prefix: string }> {
  const wire: WireMessage[] = []
  const ids = new WireIds()
  const hash = createHash('sha256').update(JSON.stringify(head))
  const hashSoFar = (): string => hash.copy().digest('base64url').slice(0, 22)

  function add(role: WireMessage['role'], content: Block[]): void {
    if (content.length === 0) return
    hash.update(JSON.stringify(content))
    const last = wire.at(-1)
    if (last?.role === role) last.content.push(...content)
    else wire.push({ role, content })
  }
  /** A request has to start and end with the user, and some servers join two replies badly. */
  function giveTurnToModel(): void {
    if (wire.at(-1)?.role !== 'user') add('user', [{ type: 'text', text: 'Continue.' }])
  }
  function findOwnBlocks(reply: Reply): StoredBlock[] | undefined {
    const stored = reply.host === target.host && reply.model === target.model && readThinking(reply)
    if (!stored || target.quirks.unreadable?.has(stored.prefix)) return undefined
    const isSigned = stored.blocks.every((block) => block.type !== 'thinking' || block.signature)
    return !isClaude || (isSigned && stored.prefix === hashSoFar()) ? stored.blocks : undefined
  }

  for (const message of messages) {
    if (message.role === 'user') add('user', await convertParts(message.parts, target))
    else if (message.role === 'tool') {
      const parts = await convertParts(message.parts, target)
      // Text alone goes as a plain string, which is all that some servers take.
      const content = parts.every((part) => part.type === 'text')
        ? parts.map(({ text }) => text).join('\n\n') || NO_OUTPUT
        : parts
      add('user', [{ type: 'tool_result', tool_use_id: ids.find(message.callId), content }])
    } else if (message.reply.text.trim() || message.reply.calls.length > 0) {
      giveTurnToModel()
      const blocks = replyBlocks(message.reply, findOwnBlocks(message.reply), ids)
      const needsFiller = target.quirks.fillsThinking && !blocks.some(isThinking)
      add('assistant', needsFiller ? [FILLER, ...blocks] : blocks)
    }
  }
  giveTurnToModel()
  return { messages: wire, prefix: hashSoFar() }
}

function replyBlocks(reply: Reply, stored: StoredBlock[] | undefined, ids: WireIds): Block[] {
  const calls = reply.calls.map((call): Block => {
    const input: unknown = JSON.parse(call.arguments)
    return { type: 'tool_use', id: ids.assign(call), name: safeName(call.name), input }
  })
  const placed = (stored ?? [{ type: 'text', text: reply.text }]).flatMap((block): Block[] => {
    if (block.type === 'tool_use') return calls.splice(0, 1)
    return block.type === 'text' && !block.text.trim() ? [] : [block]
  })
  const blocks = [...placed, ...calls]
  // A message may not end with thinking.
  return blocks.slice(0, blocks.findLastIndex((block) => !isThinking(block)) + 1)
}

async function convertParts(
  parts: Part[],
  target: Target,
): Promise<(Anthropic.TextBlockParam | Anthropic.ImageBlockParam)[]> {
  const blocks: (Anthropic.TextBlockParam | Anthropic.ImageBlockParam)[] = []
  for (const part of parts) {
    const given = part.type === 'image' ? await loadImage(part, target) : { note: part.text }
    if ('note' in given) {
      if (given.note.trim()) blocks.push({ type: 'text', text: given.note })
    } else if (part.type === 'image') {
      const data = given.url.slice(given.url.indexOf(',') + 1)
      blocks.push({ type: 'image', source: { type: 'base64', media_type: part.mediaType, data } })
    }
  }
  return blocks
}

export const CACHE_MARK = { cache_control: { type: 'ephemeral' } } as const

/**
 * Marks the end, which is written to the cache, and where the last request ended, which is read from it.
 * The server looks back only 20 blocks from a mark, and one step with many calls adds more.
 */
export function addCacheMarks(messages: WireMessage[]): WireMessage[] {
  return messages.map(({ role, content }, index) => {
    const isMarked = role === 'user' && index >= messages.length - 3
    const last = isMarked ? content.at(-1) : undefined
    return { role, content: content.map((block) => (block === last ? { ...block, ...CACHE_MARK } : block)) }
  })
}
