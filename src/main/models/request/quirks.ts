import type { Effort } from '#contract/messages'
import type { ModelRequest } from '../../agent/model'
import { imagesIn } from '../catalogue/image-limits'
import { reasoningItemsOf } from '../protocols/responses/reasoning-items'

/** How a server wants its requests to differ from the usual, as learnt from its refusals. */
export interface Quirks {
  protocol: 'chat' | 'responses'
  /** What Chat Completions calls the output cap. */
  capField: 'max_tokens' | 'max_completion_tokens'
  capSwapped?: boolean
  noCap?: boolean
  /** Levels of effort that were refused, each with its stand-in. `null` leaves the level to the server. */
  efforts?: Partial<Record<Effort, Effort | null>>
  /** What to send as `reasoning_content` for a reply that has none. DeepSeek and Kimi demand the field. */
  reasoningFiller?: string
  noReasoning?: boolean
  /** Gemini demands a signature even on calls that another model made. */
  signsCalls?: boolean
  noStreamOptions?: boolean
  noImages?: boolean
  /** The blobs of images that the server would not take. */
  refusedImages?: readonly string[]
  noCacheMarks?: boolean
  noSummary?: boolean
  noInclude?: boolean
  noStrict?: boolean
  noItemIds?: boolean
  /** Encrypted reasoning that the server could not read, as after a change of account. */
  unreadable?: ReadonlySet<string>
  /** Tools whose schema the server refuses. */
  refusedTools?: readonly string[]
}

type Switch = { [Name in keyof Quirks]-?: boolean extends Quirks[Name] ? Name : never }[keyof Quirks]

const UNWANTED = /unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected/i
/** Not any mention of an image: one damaged picture must not blind the model to all others. */
const NO_VISION =
  /unknown variant .image_url|image_url is only supported|(not|n't) support.{0,40}(images|image input|vision|multimodal)|support image input|image inputs? (is|are) not|not a multimodal/i

const SWITCHES: Record<Quirks['protocol'], [Switch, RegExp][]> = {
  chat: [
    ['signsCalls', /thought.signature/i],
    ['noStreamOptions', /stream_options/],
    ['noCacheMarks', /cache_control/],
    ['noImages', NO_VISION],
  ],
  responses: [
    ['noSummary', /reasoning.summar/i],
    ['noInclude', /encrypted content is not supported|['"`]include['"`]|^include\b/im],
    ['noStrict', /\bstrict\b/],
    ['noItemIds', /item\b.{0,20}\brs_|input\[\d+\]\.id\b/i],
    ['noImages', NO_VISION],
  ],
}

/** The level that is sent for the one that was asked for. */
export function effortFor({ effort }: ModelRequest, { efforts }: Quirks): Effort | undefined {
  const standIn = effort && efforts?.[effort]
  return standIn === undefined ? effort : (standIn ?? undefined)
}

/** The quirks to try after `request` was refused, or `null` when the refusal names nothing left to change. */
export function adapt(quirks: Quirks, refusal: string, request: ModelRequest): Quirks | null {
  const named = SWITCHES[quirks.protocol].find(([name, words]) => !quirks[name] && words.test(refusal))
  const change =
    (quirks.protocol === 'chat' ? adaptReasoning(quirks, refusal) : null) ??
    (named && { [named[0]]: true }) ??
    adaptEncrypted(quirks, refusal, request) ??
    adaptCap(quirks, refusal, request) ??
    adaptEffort(quirks, refusal, request) ??
    adaptTools(quirks, refusal, request) ??
    adaptImages(quirks, refusal, request)
  return change && { ...quirks, ...change }
}

type Change = Partial<Quirks> | null

function adaptReasoning({ noReasoning, reasoningFiller }: Quirks, refusal: string): Change {
  if (noReasoning || !refusal.includes('reasoning_content')) return null
  if (UNWANTED.test(refusal)) return { noReasoning: true }
  // Some servers take an empty string and some do not.
  if (reasoningFiller === undefined) return { reasoningFiller: '' }
  return reasoningFiller === '' ? { reasoningFiller: '(none)' } : null
}

/** Only what has been written so far is given up: new reasoning will be readable again. */
function adaptEncrypted({ protocol, unreadable }: Quirks, refusal: string, request: ModelRequest): Change {
  if (protocol !== 'responses' || !/encrypted.content|item\b.{0,20}\brs_/i.test(refusal)) return null
  const written = request.messages
    .flatMap((message) => (message.role === 'assistant' ? reasoningItemsOf(message.reply) : []))
    .map(({ item }) => item.encrypted_content)
  const all = new Set([...(unreadable ?? []), ...written])
  return all.size > (unreadable?.size ?? 0) ? { unreadable: all } : null
}

function adaptCap(quirks: Quirks, refusal: string, { maxOutputTokens }: ModelRequest): Change {
  if (!maxOutputTokens || quirks.noCap || !/max_(completion_|output_)?tokens/.test(refusal)) return null
  const isAboutName = UNWANTED.test(refusal) || /\buse\b/i.test(refusal)
  if (quirks.protocol === 'responses' || quirks.capSwapped || !isAboutName) return { noCap: true }
  const capField = quirks.capField === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens'
  return { capField, capSwapped: true }
}

/** A refused level never becomes `none`, which would turn reasoning off behind the user's back. */
function adaptEffort(quirks: Quirks, refusal: string, request: ModelRequest): Change {
  const sent = effortFor(request, quirks)
  const names = /reasoning.effort|\breasoning['"`]|^reasoning$|not support (thinking|reasoning)/im
  if (!request.effort || !sent || !names.test(refusal)) return null
  const standIn = sent === 'none' && /\b(none|low)\b/.test(refusal) ? 'low' : null
  return { efforts: { ...quirks.efforts, [request.effort]: standIn } }
}

/** The images that the server has not answered to yet are the likely cause. Failing those, all go. */
function adaptImages(
  { noImages, refusedImages = [] }: Quirks,
  refusal: string,
  { messages }: ModelRequest,
): Change {
  if (noImages || !/image|base64|media.type|entity too large|payload too large|图[片像]/i.test(refusal))
    return null
  const fresh = imagesIn(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1))
  const suspects = (fresh.length > 0 ? fresh : imagesIn(messages)).map(({ blob }) => blob)
  return suspects.length > 0 ? { refusedImages: [...refusedImages, ...suspects] } : null
}

function adaptTools({ refusedTools = [] }: Quirks, refusal: string, { tools }: ModelRequest): Change {
  if (!/schema|parameters/i.test(refusal)) return null
  const position = /function_declarations\[(\d+)\]/.exec(refusal) ?? /tools[[.](\d+)/.exec(refusal)
  const name = /(?:function|tool) ['"`]([\w-]+)/i.exec(refusal)?.[1]
  const tool = tools.find((each) => each.name === name) ?? (position ? tools[Number(position[1])] : undefined)
  // With no tool left, the fault is the server's and not one schema's.
  return tool && tools.length > 1 ? { refusedTools: [...refusedTools, tool.name] } : null
}
