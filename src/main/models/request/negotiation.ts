import type { ProtocolChoice, ProtocolName } from '#contract/model-options'
import type { ModelRequest } from '../../agent/model'
import { type EffortMap, findFamily, mapEfforts } from '../families'
import {
  type Answer,
  type Delta,
  effortFor,
  matchQuirk,
  type Quirks,
  type RequestTarget,
} from '../protocols/protocol'
import { ADAPTERS, chooseProtocol } from '../protocols/registry'
import { WireTools } from '../protocols/wire-format'
import { applyImageLimits, imagesIn, refusedEarlier } from './image-limits'
import { logFailedRequest, RequestError } from './request-error'

const REFUSALS = ['rejected', 'not-found', 'not-a-model', 'server']
/** Does not match every mention of an image: one damaged image must not hide all others from the model. */
const NO_VISION =
  /unknown variant .image_url|image_url is only supported|(not|n't) support.{0,40}(images|image input|vision|multimodal)|support image input|image inputs? (is|are) not|not a multimodal/i

/** Finds the protocol and the form of request that one model's server accepts, and remembers them. */
export class Negotiation {
  protocol: ProtocolName
  quirks: Quirks
  readonly #maySwitch: boolean

  constructor(baseUrl: string, model: string, choice: ProtocolChoice, vision: boolean | undefined) {
    this.protocol = chooseProtocol(baseUrl, choice)
    this.quirks = { noImages: vision === false, efforts: mapEfforts(findFamily(model)) }
    this.#maySwitch = choice === 'auto'
  }

  /** Sends the request, and again at once for as long as a refusal names something to change. */
  async send(
    request: ModelRequest,
    server: Omit<RequestTarget, 'quirks'>,
    attempt: number,
    onDelta: (delta: Delta) => void,
    stop: AbortSignal,
  ): Promise<Answer> {
    let { protocol, quirks } = this
    let hasStreamed = false
    /** Not remembered, since the credit changes with every request and every payment. */
    let { maxOutputTokens } = request
    /** The refusal that made this attempt change protocol, which happens at most once. */
    let switchedBy: RequestError | undefined
    for (;;) {
      const adapter = ADAPTERS[protocol]
      const refused = [...refusedEarlier(request.messages, server.model), ...(quirks.refusedImages ?? [])]
      const tools = new WireTools(
        applyImageLimits({ ...request, maxOutputTokens }, refused),
        server.model,
        quirks.refusedTools,
      )
      const show = (delta: Delta): void => {
        hasStreamed = true
        onDelta(delta.calling ? { ...delta, calling: tools.ownName(delta.calling) } : delta)
      }
      const startedAt = performance.now()
      try {
        const answer = await adapter.send(tools.request, { ...server, quirks }, show, stop)
        // Kept only now, so that a wrong guess about a refusal does not last.
        this.protocol = protocol
        this.quirks = quirks
        return { ...answer, calls: answer.calls.map((call) => ({ ...call, name: tools.ownName(call.name) })) }
      } catch (error) {
        const subject = `${server.model} at ${server.host} (${protocol}, attempt ${attempt})`
        if (!stop.aborted) logFailedRequest(subject, error, startedAt)
        if (!(error instanceof RequestError)) throw error
        const affordable = !hasStreamed && !quirks.noCap && findAffordableCap(error, maxOutputTokens)
        if (affordable) {
          maxOutputTokens = affordable
          continue
        }
        const isRefusal = !hasStreamed && REFUSALS.includes(error.kind)
        const suggested = isRefusal && adapter.suggestProtocol(error, server.model)
        if (suggested) {
          // Newer GPT models reason with tools only on Responses. Where that is out of reach, the default level goes.
          const isStuck = !request.effort && (switchedBy || !this.#maySwitch)
          const plain = isStuck && adaptEffort(quirks, (switchedBy ?? error).text, request)
          if (plain) {
            quirks = { ...quirks, ...plain }
            protocol = this.protocol
            continue
          }
          if (switchedBy) throw error.kind === 'rejected' ? error : switchedBy
          if (!this.#maySwitch) throw error
          switchedBy = error
          protocol = suggested
          continue
        }
        // A name such as `kimi-k2-thinking` says nothing of what was refused.
        const refusal = server.model.includes('-') ? error.text.replaceAll(server.model, '') : error.text
        const change =
          isRefusal &&
          (adapter.adapt(refusal, tools.request, quirks, server.model) ??
            adaptShared(quirks, refusal, tools.request))
        if (!change) {
          if (switchedBy && error.kind !== 'not-found') this.protocol = protocol
          throw error
        }
        quirks = { ...quirks, ...change }
      }
    }
  }
}

/** With less, a reply is cut before it can make a useful call. */
const LEAST_CAP = 1024
const USUAL_CAP = 16_384

/** OpenRouter holds back credit for the longest reply that a request allows. */
function findAffordableCap({ kind, message }: RequestError, sent = Infinity): number | null {
  if (kind !== 'quota' || !/fewer max_\w*tokens|can only afford/i.test(message)) return null
  const named = Number(/can only afford ([\d,]+)/i.exec(message)?.[1]?.replaceAll(',', ''))
  const cap = Math.floor(named < sent ? named * 0.9 : Math.min(sent, USUAL_CAP) / 2)
  return cap >= LEAST_CAP ? cap : null
}

/** The quirks to try after a refusal, or `null` when the refusal names nothing that is left to change. */
type Change = Quirks | null

function adaptShared(quirks: Quirks, refusal: string, request: ModelRequest): Change {
  const noCap = request.maxOutputTokens ? /max_(completion_|output_)?tokens/ : undefined
  return (
    matchQuirk({ noImages: NO_VISION, noCap, noCacheKey: /prompt_cache_key/ }, quirks, refusal) ??
    adaptEffort(quirks, refusal, request) ??
    adaptTools(quirks, refusal, request) ??
    adaptImages(quirks, refusal, request)
  )
}

const NEXT_LEVELS: EffortMap = { max: 'xhigh', xhigh: 'high', minimal: 'low' }

/** A refused level never becomes `none`, which would turn reasoning off without the user's choice. */
function adaptEffort(quirks: Quirks, refusal: string, request: ModelRequest): Change {
  const sent = effortFor(request, quirks)
  const names =
    /reasoning.?effort|\breasoning['"`]|^reasoning$|not support (thinking|reasoning)|thinking.level|only works in thinking mode|reasoning is mandatory/im
  if (!sent || !names.test(refusal)) return null
  const replacement = sent === 'none' && /\b(none|low)\b/.test(refusal) ? 'low' : (NEXT_LEVELS[sent] ?? null)
  return { efforts: { ...quirks.efforts, [request.effort ?? 'auto']: replacement } }
}

/** The images that the server has not answered to yet are the likely cause. If there are none, all images are left out. */
function adaptImages(quirks: Quirks, refusal: string, { messages }: ModelRequest): Change {
  const { noImages, refusedImages = [] } = quirks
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
  // With no tool left, the cause is the server and not one schema.
  return tool && tools.length > 1 ? { refusedTools: [...refusedTools, tool.name] } : null
}
