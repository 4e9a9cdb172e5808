import type { ModelRequest } from '../../agent/model'
import { askChat } from '../protocols/chat/chat-protocol'
import { RequestError } from './request-error'
import { isAzureDeployment, providerAt } from '../profiles/hosts'
import { refusedEarlier, withinImageLimits } from '../catalogue/image-limits'
import type { Answer, Delta, Protocol, Recipient } from '../protocols/protocol'
import { adapt, type Quirks } from './quirks'
import { askResponses } from '../protocols/responses/responses-protocol'
import { WireTools } from '../protocols/wire-tools'

export type ProtocolChoice = 'auto' | Quirks['protocol']

const PROTOCOLS: Record<Quirks['protocol'], Protocol> = { chat: askChat, responses: askResponses }
const REFUSALS = ['rejected', 'not-found', 'not-a-model', 'server']
/** The code is Azure's, for a model that lacks the operation. */
const ASKS_FOR_RESPONSES = /v1\/responses|\bresponses (api|endpoint)|OperationNotSupported/i
const ASKS_FOR_CHAT =
  /chat\/completions|(not supported|unsupported).{0,30}responses|responses api is (not|enabled only)|OperationNotSupported/i

/** Finds the protocol and the form of request that one model's server takes, and remembers them. */
export class Negotiation {
  readonly #choice: ProtocolChoice
  #quirks: Quirks

  constructor(baseUrl: string, choice: ProtocolChoice, vision: boolean | undefined) {
    const isOpenAi = ['openai', 'azure'].includes(providerAt(baseUrl))
    const usual = isOpenAi && !isAzureDeployment(baseUrl) ? 'responses' : 'chat'
    this.#choice = choice
    this.#quirks = {
      protocol: choice === 'auto' ? usual : choice,
      capField: isOpenAi ? 'max_completion_tokens' : 'max_tokens',
      noImages: vision === false,
    }
  }

  get quirks(): Quirks {
    return this.#quirks
  }

  /** Sends the request, and again at once for as long as a refusal names something to change. */
  async attempt(
    request: ModelRequest,
    recipient: Omit<Recipient, 'quirks'>,
    onDelta: (delta: Delta) => void,
    stop: AbortSignal,
  ): Promise<Answer> {
    let quirks = this.#quirks
    let shown = false
    /** The refusal that made this attempt change protocol. It does so only once. */
    let switchedBy: RequestError | undefined
    for (;;) {
      const refused = [...refusedEarlier(request.messages, recipient.model), ...(quirks.refusedImages ?? [])]
      const tools = new WireTools(withinImageLimits(request, refused), recipient.model, quirks.refusedTools)
      const show = (delta: Delta): void => {
        shown = true
        onDelta(delta.calling ? { ...delta, calling: tools.ownName(delta.calling) } : delta)
      }
      try {
        const answer = await PROTOCOLS[quirks.protocol](tools.request, { ...recipient, quirks }, show, stop)
        // Kept only now, so that a wrong guess about a refusal does not last.
        this.#quirks = quirks
        return { ...answer, calls: answer.calls.map((call) => ({ ...call, name: tools.ownName(call.name) })) }
      } catch (error) {
        if (!(error instanceof RequestError)) throw error
        const isRefusal = !shown && REFUSALS.includes(error.kind)
        if (isRefusal && wantsOtherProtocol(error, quirks)) {
          if (switchedBy) throw error.kind === 'rejected' ? error : switchedBy
          if (this.#choice !== 'auto') throw error
          switchedBy = error
          quirks = { ...quirks, protocol: quirks.protocol === 'chat' ? 'responses' : 'chat' }
          continue
        }
        const adapted = isRefusal ? adapt(quirks, wordsOf(error), tools.request) : null
        if (adapted) quirks = adapted
        else {
          if (switchedBy && error.kind !== 'not-found')
            this.#quirks = { ...this.#quirks, protocol: quirks.protocol }
          throw error
        }
      }
    }
  }
}

function wordsOf({ message, advice }: RequestError): string {
  return [message, ...(advice.labels ?? [])].join('\n')
}

function wantsOtherProtocol(fault: RequestError, { protocol }: Quirks): boolean {
  const words = wordsOf(fault)
  if (protocol === 'chat') return ASKS_FOR_RESPONSES.test(words)
  const lacksSomethingElse = /model_not_found|DeploymentNotFound|\bitem\b|image/i.test(words)
  const lacksRoute = fault.kind === 'not-a-model' || (fault.kind === 'not-found' && !lacksSomethingElse)
  return lacksRoute || ASKS_FOR_CHAT.test(words)
}
