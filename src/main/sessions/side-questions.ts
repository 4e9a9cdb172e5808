import { randomBytes } from 'node:crypto'
import type { EntryBody } from '#contract/entries'
import { TurnError } from '#contract/errors'
import { type SideQuestion, USER_OUTPUT_PREFIX } from '#contract/habits'
import { addUsage, type Reply, textPart } from '#contract/messages'
import { repeatIfModelChanges } from '../agent/model'
import { contextPart } from '../agent/prompt'
import { missingResults } from '../history/recovery'
import type { SessionContext } from './context/session-context'
import { describeShellCommands } from './context/user-input'
import type { SessionModel } from './model'
import type { Recorder } from './recorder'
import type { Reporter } from './reporter'
import { toFailure } from './turn'

const INSTRUCTIONS =
  'The user asks a side question. Answer it briefly from what this conversation already shows, and say so if that is ' +
  'not enough. Do not continue the task. You cannot call tools now, and neither the question nor your answer will ' +
  'stay in the conversation.'
const STILL_RUNNING = 'This call has not finished yet.'
const NO_TOOLS = 'Not run: no tool can be used for a side question. Answer it in words.'
/** The user is waiting, so an outage is not waited out. */
const ATTEMPTS = 3

interface SideQuestionsOptions {
  recorder: Recorder
  context: Pick<SessionContext, 'requestWith'>
  model: Pick<SessionModel, 'resultTokens'>
  reporter: Pick<Reporter, 'showUserOutput' | 'stateChanged'>
}

/** Answers `/btw`: the conversation is sent as a turn would send it, so its cache is reused, and nothing is logged. */
export class SideQuestions {
  #current: { view: SideQuestion; stopping: AbortController } | undefined

  constructor(private readonly options: SideQuestionsOptions) {}

  /** The latest question, until it is dismissed. */
  get current(): SideQuestion | undefined {
    return this.#current?.view
  }

  /** Never rejects. */
  async ask(question: string): Promise<SideQuestion> {
    const { reporter } = this.options
    this.stop()
    const id = USER_OUTPUT_PREFIX + randomBytes(6).toString('hex')
    const asking: SideQuestion = { id, question, status: 'asking', answer: '' }
    const current = (this.#current = { view: asking, stopping: new AbortController() })
    reporter.stateChanged()
    current.view = await this.#answer(asking, current.stopping.signal).catch(
      (error: unknown): SideQuestion => ({ ...asking, status: 'failed', failure: toFailure(error) }),
    )
    reporter.stateChanged()
    reporter.showUserOutput(id, '')
    return current.view
  }

  stop(): void {
    this.#current?.stopping.abort()
  }

  dismiss(): void {
    if (!this.#current) return
    this.stop()
    this.#current = undefined
    this.options.reporter.stateChanged()
  }

  async #answer(asking: SideQuestion, signal: AbortSignal): Promise<SideQuestion> {
    const { recorder, model } = this.options
    const path = [...recorder.log.path]
    const answerOpenCalls = (entries: typeof path, text: string): EntryBody[] =>
      missingResults(entries).map((result) => ({ ...result, parts: [textPart(text)] }))
    const add = (bodies: EntryBody[]): number => path.push(...bodies.map((body) => recorder.log.linked(body)))
    add([
      ...answerOpenCalls(path, STILL_RUNNING),
      ...describeShellCommands(path, model.resultTokens),
      { type: 'user', parts: [contextPart(INSTRUCTIONS), textPart(asking.question)] },
    ])

    let reply = await this.#send(path, asking.id, signal)
    let { usage } = reply
    // The tools stay declared for the cache's sake, so some models call one.
    if (reply.calls.length > 0) {
      add([{ type: 'assistant', ...reply }])
      add(answerOpenCalls(path, NO_TOOLS))
      reply = await this.#send(path, asking.id, signal)
      usage = usage && reply.usage ? addUsage(usage, reply.usage) : (usage ?? reply.usage)
    }
    const ended = { ...asking, answer: reply.text.trim(), usage }
    if (signal.aborted) return { ...ended, status: 'stopped' }
    if (ended.answer) return { ...ended, status: 'answered' }
    return { ...ended, status: 'failed', failure: { kind: 'empty', detail: 'The reply held no text.' } }
  }

  #send(path: Parameters<SessionContext['requestWith']>[0], id: string, signal: AbortSignal): Promise<Reply> {
    const { context, reporter } = this.options
    return repeatIfModelChanges(async () => {
      const { model, request } = await context.requestWith(path)
      const givingUp = new AbortController()
      let text = ''
      let failures = 0
      const reply = await model.reply(
        request,
        {
          delta: (delta) => delta.text && reporter.showUserOutput(id, (text += delta.text)),
          retrying({ failure }) {
            reporter.showUserOutput(id, (text = ''))
            if (++failures === ATTEMPTS) givingUp.abort(new TurnError(failure))
          },
        },
        AbortSignal.any([signal, givingUp.signal]),
      )
      givingUp.signal.throwIfAborted()
      return reply
    })
  }
}
