import { setImmediate as afterReply } from 'node:timers/promises'
import type {
  ContentBlock,
  LoadSessionResponse,
  SessionConfigOption,
  StopReason,
} from '@agentclientprotocol/sdk'
import type { EngineClient } from '#contract/engine-client'
import type { EntryOf } from '#contract/entries'
import { TurnError } from '#contract/errors'
import type { AppEvent, SessionEvent, SessionSnapshot } from '#contract/events'
import type { Launch } from '#contract/launch'
import type { Reply } from '#contract/messages'
import type { Question } from '#contract/questions'
import { describeEnding } from '../cli/messages'
import type { SessionAddress } from '../cli/report'
import { formatVerdict } from '../cli/verdict'
import { listExtensionWarnings, listRunWarnings } from '../cli/warnings'
import { Locks } from '../system/fs/locks'
import { logged } from '../system/log'
import { Buffers } from './buffers'
import { listCommands, submit } from './commands'
import { readMessage } from './content'
import { Conversation } from './conversation'
import type { Editor } from './editor'
import { describeForEditor, forEditor } from './errors'
import { Feed, type SessionView } from './feed'
import { SessionOptions } from './options'
import { askEditor } from './questions'
import type { Trust } from './trust'

interface Ending {
  turn?: EntryOf<'turn-end'>
  finish?: Reply['finish']
}

function findStopReason({ turn, finish }: Ending): StopReason {
  if (turn?.failure) throw new TurnError(turn.failure)
  if (turn?.outcome === 'stopped') return 'cancelled'
  if (turn?.outcome === 'step-limit') return 'max_turn_requests'
  if (finish === 'length') return 'max_tokens'
  return finish === 'filtered' ? 'refusal' : 'end_turn'
}

/**
 * One session of the editor's, under the id of the engine's session. A new one starts in the engine with its first
 * message: an editor can be asked about trust only in a session that it knows, and opens many that it never uses.
 */
export class EditorSession {
  readonly at: SessionAddress
  readonly #buffers: Buffers
  readonly #conversation: Conversation
  readonly #options: SessionOptions
  readonly #feed: Feed
  readonly #prompts = new Locks()
  /** By id. Each withdraws its question from the editor. */
  readonly #questions = new Map<string, AbortController>()
  readonly #warned = new Set<string>()
  /** What the user chose before the session could start. */
  readonly #earlyChoices: ((at: SessionAddress) => Promise<void>)[] = []
  /** Aborts the prompts that have come since the last cancellation. */
  #cancelling = new AbortController()
  /** Absent while no prompt waits, as in a turn that the end of a job has started. */
  #ending: Ending | undefined
  #isStarted = false
  #isIntroduced = false
  #skipsHistory = false

  constructor(
    private readonly engine: EngineClient,
    private readonly editor: Editor,
    private readonly launch: Launch,
    private readonly trust: Trust,
  ) {
    this.at = { root: editor.root, sessionId: editor.sessionId }
    this.#buffers = new Buffers(engine, editor)
    this.#conversation = new Conversation(engine, editor, this.#buffers)
    this.#options = new SessionOptions(engine, launch)
    this.#feed = new Feed(engine, this.at, {
      onSnapshot: (snapshot) => this.#onSnapshot(snapshot),
      onEvent: (event, view) => this.#onEvent(event, view),
    })
  }

  get isStarted(): boolean {
    return this.#isStarted
  }

  /** Opens a session that the engine has. */
  async load(history: 'replay' | 'skip'): Promise<void> {
    const { trusted } = await this.engine.invoke('project.status', this.at)
    if (!trusted) await this.trust.require(this.editor, this.#cancelling.signal)
    this.#conversation.reset()
    this.editor.forgetPublished()
    this.#skipsHistory = history === 'skip'
    await this.#feed.refresh()
    this.#isStarted = true
  }

  /** What the reply that opens the session holds. */
  async introduce(): Promise<LoadSessionResponse> {
    if (!this.#isStarted) await this.#options.loadDefaults(this.at.root)
    await this.#options.loadModels()
    // The editor drops the updates for a session that it does not know yet.
    void afterReply().then(() => {
      this.#isIntroduced = true
      this.#publishCommands()
    })
    return { modes: this.#options.modes, configOptions: this.#options.configOptions }
  }

  async setOption(id: string, value: string): Promise<SessionConfigOption[]> {
    const { show, apply } = this.#options.parseChoice(id, value)
    if (this.#isStarted) await this.#feed.follow(() => apply(this.at))
    else {
      show()
      this.#earlyChoices.push(apply)
      this.#publishOptions()
    }
    return this.#options.configOptions
  }

  /** A prompt that comes during another waits for it. */
  prompt(blocks: ContentBlock[], request: AbortSignal): Promise<StopReason> {
    const signal = AbortSignal.any([this.#cancelling.signal, request])
    return this.#prompts.hold(['prompt'], async () => {
      const stop = (): void => void this.#stop()
      request.addEventListener('abort', stop)
      try {
        const ending = await this.#run(blocks, signal)
        return signal.aborted ? 'cancelled' : findStopReason(ending)
      } catch (error) {
        if (signal.aborted) return 'cancelled'
        throw error
      } finally {
        request.removeEventListener('abort', stop)
        this.#ending = undefined
      }
    })
  }

  cancel(): Promise<void> {
    this.#cancelling.abort()
    this.#cancelling = new AbortController()
    return this.#stop()
  }

  async close(): Promise<void> {
    await this.cancel()
    await this.#prompts.hold(['prompt'], async () => {})
    if (!this.#isStarted) return
    await this.#feed.follow(async ({ state }) => {
      for (const { id, status } of state.jobs)
        if (status === 'running') await this.engine.invoke('job.stop', { ...this.at, jobId: id })
    })
    await this.engine.invoke('session.unsubscribe', this.at)
  }

  receive(event: AppEvent): void {
    const { root, sessionId } = this.at
    if (event.type === 'session' && event.sessionId === sessionId) this.#feed.receive(event.seq, event.event)
    if (!this.#isIntroduced) return
    if (event.type === 'extensions-changed' && event.root === root) this.#publishCommands()
    if (event.type !== 'summary' || event.summary.id !== sessionId) return
    const { title, status } = event.summary
    if (title) this.editor.publish({ sessionUpdate: 'session_info_update', title })
    // A hook can start a turn in an idle session.
    if (status === 'working' && !this.#ending) this.#feed.follow(() => {}).catch(logged('follow a session'))
  }

  async #run(blocks: ContentBlock[], signal: AbortSignal): Promise<Ending> {
    signal.throwIfAborted()
    this.editor.beginAnswer()
    await this.trust.require(this.editor, signal)
    if (!this.#isStarted) await this.#start()
    const message = await readMessage(this.engine, this.editor, blocks)
    return this.#feed.follow(async ({ transcript }) => {
      signal.throwIfAborted()
      const ending: Ending = (this.#ending = {})
      await submit(this.engine, this.editor, message, transcript)
      // A cancellation may have come before there was a turn to stop.
      if (signal.aborted) await this.#stop()
      await this.#feed.whenTurnEnds()
      return ending
    })
  }

  async #start(): Promise<void> {
    const { root, sessionId } = this.at
    await this.engine.invoke('project.launch', { root, launch: this.launch, newId: sessionId })
    this.#isStarted = true
    this.#publishCommands()
    for (const apply of this.#earlyChoices.splice(0)) await apply(this.at)
  }

  async #stop(): Promise<void> {
    if (!this.#isStarted) return
    const stopping = [this.engine.invoke('session.stop', this.at), this.engine.invoke('review.stop', this.at)]
    await Promise.all(stopping).catch(logged('stop a session'))
  }

  async #onSnapshot(snapshot: SessionSnapshot): Promise<void> {
    if (this.#skipsHistory) this.#conversation.skip(snapshot.transcript)
    this.#skipsHistory = false
    await this.#conversation.catchUp(snapshot)
    this.#followState(snapshot)
  }

  async #onEvent(event: SessionEvent, view: SessionView): Promise<void> {
    await this.#conversation.show(event, view)
    if (event.type !== 'delta') this.#followState(view)
    if (event.type !== 'entry') return
    if (event.entry.type === 'assistant' && this.#ending) this.#ending.finish = event.entry.finish
    if (event.entry.type === 'turn-end') await this.#reportTurn(event.entry)
  }

  #followState(view: SessionView): void {
    this.#options.follow(view)
    this.#publishOptions()
    const { questions } = view.state
    for (const [id, asking] of this.#questions) {
      if (questions.some((question) => question.id === id)) continue
      asking.abort()
      this.#questions.delete(id)
    }
    for (const question of questions) if (!this.#questions.has(question.id)) void this.#ask(question)
  }

  /** A question that gets no answer stops the turn, which would otherwise wait for ever. */
  async #ask(question: Question): Promise<void> {
    const { editor } = this
    const asking = new AbortController()
    const { signal } = asking
    this.#questions.set(question.id, asking)
    try {
      const call = this.#conversation.findOpenCall(question.callId)
      const answer = await askEditor(question, { editor, buffers: this.#buffers, call, signal })
      if (answer)
        return await this.engine.invoke('session.answer', { ...this.at, questionId: question.id, answer })
    } catch (error) {
      if (!signal.aborted)
        editor.sayVerbatim(`Stopped, because a question got no answer. ${describeForEditor(error)}`)
    }
    if (!signal.aborted) await this.#stop()
  }

  async #reportTurn(turn: EntryOf<'turn-end'>): Promise<void> {
    const { engine, editor, at } = this
    if (this.#ending) this.#ending.turn = turn
    else if (turn.failure) editor.sayVerbatim(forEditor(describeEnding(turn.outcome, turn.failure)))
    if (turn.outcome === 'steered') return

    const details = await engine.invoke('project.describeSession', { ...at, connect: false })
    const settings = await engine.invoke('project.settings', at)
    // The user has been asked about the settings that are not trusted.
    const ignored = listRunWarnings({ ...settings, untrusted: [] }, this.launch.options, details)
    const warnings = [...listExtensionWarnings(details), ...ignored].filter((one) => !this.#warned.has(one))
    for (const warning of warnings) this.#warned.add(warning)
    const unsaved = (await this.#buffers.takeUnsaved()).map(
      (file) =>
        `${file} was changed on disk, and has unsaved changes in the editor. Compare the two before you save or reload it.`,
    )
    editor.sayVerbatim([...warnings, ...unsaved].join('\n'))
    editor.sayVerbatim(formatVerdict((await engine.invoke('checks.status', at)).verdict))
  }

  #publishOptions(): void {
    if (!this.#isIntroduced) return
    const { modes, configOptions } = this.#options
    this.editor.publish({ sessionUpdate: 'current_mode_update', currentModeId: modes.currentModeId })
    this.editor.publish({ sessionUpdate: 'config_option_update', configOptions })
  }

  #publishCommands(): void {
    listCommands(this.engine, this.at.root).then(
      (availableCommands) =>
        this.editor.publish({ sessionUpdate: 'available_commands_update', availableCommands }),
      logged('list the commands'),
    )
  }
}
