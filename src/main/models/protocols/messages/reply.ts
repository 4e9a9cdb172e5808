import { z } from 'zod'
import type { ToolCall, Usage } from '#contract/messages'
import { classifyEmbeddedError } from '../../request/classify'
import { checkReplyLimit, RequestError } from '../../request/request-error'
import { CallAssembler } from '../call-assembler'
import { maybe, maybeNumber, maybeText } from '../lenient'
import type { Answer, Delta } from '../protocol'
import { TextAssembler } from '../text-assembler'
import { isThinking, type StoredBlock } from './messages'

const INPUT_COUNTS = ['input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens'] as const
/** `cost` is what OpenRouter charged, in US dollars. */
const COUNTS = [...INPUT_COUNTS, 'output_tokens', 'cost'] as const
type Counts = Partial<Record<(typeof COUNTS)[number], number>>
const usageSchema = maybe(z.record(z.string(), maybe(z.number().nonnegative())))

/** A whole block, a piece of one, or the end of the message. */
const pieceSchema = z
  .object({
    type: maybeText,
    id: maybeText,
    name: maybeText,
    input: z.unknown(),
    partial_json: maybeText,
    text: maybeText,
    thinking: maybeText,
    signature: maybeText,
    data: maybeText,
    stop_reason: maybeText,
    stop_details: maybe(z.object({ explanation: maybeText })),
  })
  .partial()
type Piece = z.infer<typeof pieceSchema>

/** Accepts anything: servers that imitate this protocol leave out any part. */
const eventSchema = z
  .object({
    type: maybeText,
    index: maybeNumber,
    content_block: maybe(pieceSchema),
    delta: maybe(pieceSchema),
    message: maybe(z.object({ usage: usageSchema })),
    usage: usageSchema,
    error: z.unknown(),
  })
  .partial()
  .catch({})

/** One block, as far as it has been streamed. `content` is its text, thinking or arguments. */
interface Draft {
  index: number | undefined
  start: Piece
  content: string
  signature: string
}

const BLOCK_TYPES = new Map([
  ['text_delta', 'text'],
  ['thinking_delta', 'thinking'],
  ['signature_delta', 'thinking'],
  ['input_json_delta', 'tool_use'],
])
const FINISHES = new Map<string, Answer['finish']>([
  ['max_tokens', 'length'],
  // The server paused its own work, so the reply is not whole either.
  ['pause_turn', 'length'],
  ['refusal', 'filtered'],
  ['sensitive', 'filtered'],
])

/** Builds one reply from the events of a Messages stream. */
export class MessageAssembler {
  readonly #text: TextAssembler
  readonly #drafts: Draft[] = []
  readonly #counts: Counts = {}
  #stopReason = ''
  #explanation = ''

  /** `prefix` is kept with the reply's thinking. See `wireMessages`. */
  constructor(
    private readonly onDelta: (delta: Delta) => void,
    private readonly prefix: string,
  ) {
    this.#text = new TextAssembler(onDelta)
  }

  /** Only a stop reason or the closing event tells a whole reply from a connection that ended early. */
  get finished(): boolean {
    return this.#stopReason !== ''
  }

  add(payload: unknown): void {
    const { type, index, content_block: start, delta, message, usage, error } = eventSchema.parse(payload)
    if (type === 'error' || error) throw classifyEmbeddedError(payload)
    // Counts are totals so far. Some servers send zeros at one end, or tell only at the end what was cached.
    const given = { ...message?.usage, ...usage }
    const countsInput = INPUT_COUNTS.some((name) => given[name])
    for (const name of COUNTS)
      if (given[name] || (given[name] === 0 && countsInput)) this.#counts[name] = given[name]
    if (type === 'content_block_start' && start) this.#write(this.#open(index, start), start)
    else if (type === 'content_block_delta' && delta) this.#write(this.#findOrOpen(index, delta), delta)
    else if (type === 'message_stop') this.#stopReason ||= 'end_turn'
    else if (delta?.stop_reason) {
      this.#stopReason = delta.stop_reason
      this.#explanation = delta.stop_details?.explanation ?? ''
    }
  }

  finish(): Answer {
    const reason = this.#stopReason
    if (!reason) throw new RequestError('incomplete', 'The connection ended before the reply was finished.')
    if (reason === 'model_context_window_exceeded')
      throw new RequestError('overflow', `The reply ended: ${reason}`)
    if (/error|failed/.test(reason)) throw new RequestError('server', `The reply ended: ${reason}`)

    const finish = FINISHES.get(reason) ?? 'complete'
    const { text, reasoning } = this.#text.finish()
    const usage = readUsage(this.#counts)
    // What was written before a refusal is not to be acted on.
    if (finish === 'filtered') return { text: text || this.#explanation, reasoning, calls: [], finish, usage }

    const calls = this.#drafts.flatMap((draft) =>
      assembleCall(draft, finish !== 'complete' && draft === this.#drafts.at(-1)),
    )
    const blocks = this.#drafts.flatMap(storeBlock)
    const opaque = blocks.some(isThinking) && { thinking: { blocks, prefix: this.prefix } }
    return { text, reasoning, calls, finish, usage, ...(opaque && { opaque }) }
  }

  #write(draft: Draft, { text, thinking, partial_json: json, signature }: Piece): void {
    const { type } = draft.start
    draft.signature += signature ?? ''
    const piece = text ?? thinking ?? json
    if (!piece) return
    const follows = !draft.content && this.#drafts.some((each) => each.start.type === type && each.content)
    checkReplyLimit((draft.content += piece).length, 'characters')
    if (type === 'text') this.#text.addText(follows ? `\n\n${piece}` : piece)
    if (type === 'thinking') this.#text.addReasoning(follows ? `\n\n${piece}` : piece)
  }

  #findOrOpen(index: number | undefined, delta: Piece): Draft {
    const type = BLOCK_TYPES.get(delta.type ?? '')
    const atIndex = this.#drafts.findLast((draft) => index === undefined || draft.index === index)
    // A tool that the server runs itself streams its input too.
    const fits = atIndex?.start.type === type || (type === 'tool_use' && atIndex?.start.name)
    return atIndex && fits ? atIndex : this.#open(index, { type })
  }

  #open(index: number | undefined, start: Piece): Draft {
    const draft = { index, start, content: '', signature: '' }
    this.#drafts.push(draft)
    if (start.type === 'tool_use' && start.name) this.onDelta({ calling: start.name })
    return draft
  }
}

/** Some servers give all the arguments in the block's start, where Anthropic gives an empty object. */
function assembleCall({ start, content }: Draft, cutOff: boolean): ToolCall[] {
  if (start.type !== 'tool_use') return []
  const assembler = new CallAssembler()
  assembler.add({
    id: start.id,
    function: { name: start.name, arguments: content || (cutOff ? '' : start.input) },
  })
  return assembler.finish(cutOff)
}

function storeBlock({ start: { type, data }, content, signature }: Draft): StoredBlock[] {
  if (type === 'thinking' && (content || signature)) return [{ type, thinking: content, signature }]
  if (type === 'redacted_thinking' && data) return [{ type, data }]
  if (type === 'text') return [{ type, text: content }]
  return type === 'tool_use' ? [{ type }] : []
}

/** In this protocol `input_tokens` leaves out what was read from the cache or written to it. */
function readUsage(counts: Counts): Usage | undefined {
  const { cache_read_input_tokens: cached = 0, cache_creation_input_tokens: written = 0, cost } = counts
  const input = (counts.input_tokens ?? 0) + cached + written
  if (input === 0) return undefined
  return {
    input,
    output: counts.output_tokens ?? 0,
    cached,
    ...(written && { written }),
    ...(cost && { cost }),
  }
}
