import { createHash } from 'node:crypto'
import type { ChatBody } from './chat-rules'

/** The input tokens of one request. `input` includes those that were read from the cache or written to it. */
export interface Bill {
  input: number
  cached: number
  written: number
}

const LEAST_TOKENS = 1024
const LOOK_BACK = 20
const AUTOMATIC_STEP = 128

/** A block's text for hashing and counting, which a cache mark does not change. */
export function withoutMarks(block: unknown): string {
  return JSON.stringify(block, (key, value) => (key === 'cache_control' ? undefined : value))
}

function contentBlocks(content: unknown): object[] {
  return Array.isArray(content) ? content : content ? [{ type: 'text', text: content }] : []
}

/** A prompt as a provider reads it: the tools, the system prompt, then each block of each message. */
export function promptBlocks(body: Record<string, any>): { head: object[]; rest: object[] } {
  const messages: any[] = body.messages ?? body.input
  const [first] = messages
  const system = first?.role === 'system' ? first.content : (body.system ?? body.instructions)
  const rest = messages
    .filter(({ role }) => role !== 'system')
    .flatMap(({ content, role, ...others }) => [
      ...(Object.keys(others).length > 0 ? [others] : []),
      ...contentBlocks(content).map((block) => ({ role, ...block })),
    ])
  return { head: [...(body.tools ?? []), ...contentBlocks(system)], rest }
}

/**
 * A provider's prompt cache, which never expires. Claude's writes a prefix only at a mark, and reads one only
 * within 20 blocks before a mark. The others keep every prefix. A change of reasoning spoils all but the head.
 */
export class PromptCache {
  readonly #prefixes = new Set<string>()

  bill(body: Record<string, any> & Pick<ChatBody, 'model'>, needsMarks: boolean): Bill {
    const { head, rest } = promptBlocks(body)
    const reasoning = [body.thinking, body.output_config, body.reasoning, body.reasoning_effort]
    const hash = createHash('sha256').update(body.model)
    let input = 0
    const ends = [...head, ...rest].map((block, index) => {
      const text = withoutMarks(block)
      if (index === head.length) hash.update(JSON.stringify(reasoning))
      input += Math.ceil(Buffer.byteLength(text) / 4)
      return {
        key: hash.update(text).copy().digest('hex'),
        tokens: input,
        isMarked: 'cache_control' in block,
      }
    })

    const isReached = (index: number) =>
      !needsMarks || ends.slice(index, index + LOOK_BACK).some(({ isMarked }) => isMarked)
    const hit = ends.findLast(({ key }, index) => this.#prefixes.has(key) && isReached(index))?.tokens ?? 0
    const kept = ends.filter(({ tokens, isMarked }) => tokens >= LEAST_TOKENS && (isMarked || !needsMarks))
    for (const { key } of kept) this.#prefixes.add(key)
    if (!needsMarks) return { input, cached: hit - (hit % AUTOMATIC_STEP), written: 0 }
    return { input, cached: hit, written: Math.max((kept.at(-1)?.tokens ?? 0) - hit, 0) }
  }
}
