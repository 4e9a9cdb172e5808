import { app, session, shell } from 'electron'
import type { CommandName, Handlers } from '#contract/commands'
import type { AppEvent, SessionSummary } from '#contract/events'
import { createEngine, type Engine } from '../engine/engine'
import type { Launch } from '#contract/launch'
import { appCommands } from './app-commands'
import type { AppModel } from './app-model'
import { exportCommands } from './export'
import { answerWith, refusalOf } from './ipc'
import { KeepAwake } from './keep-awake'
import { Notifier } from './notifications'
import type { Answer } from './page'
import { previewCommands } from './preview/commands'
import { Previews } from './preview/previews'
import { mayPreview, objectionTo } from './preview/rules'
import { projectCommands } from './project-commands'
import { Subscriptions } from './subscriptions'
import { Tabs } from './tabs'
import { UserActivity } from './user-activity'
import type { MainWindow } from './window'
import { words } from './words'

/** The engine joined to the window and to notifications. */
export class Desktop {
  readonly engine: Engine
  readonly answer: Answer
  readonly #window: MainWindow
  readonly #model: AppModel
  readonly #previews: Previews
  readonly #tabs: Tabs
  readonly #subscriptions: Subscriptions
  readonly #notifier: Notifier
  readonly #activity = new UserActivity()
  readonly #keepAwake = new KeepAwake()
  readonly #handlers: Handlers<CommandName>

  constructor(model: AppModel, window: MainWindow) {
    this.#model = model
    this.#window = window
    this.#previews = new Previews({
      mayOpen: (at, file) => mayPreview(this.engine, at, file),
      objectionTo: (at, url, heedsDenials) => objectionTo(this.engine, at, url, heedsDenials),
      emit: (event) => this.#window.send(event),
    })
    this.engine = createEngine({
      browsers: this.#previews,
      isUserActive: () => this.#activity.isElsewhere,
      environment: process.env,
      unattended: false,
      loginShell: true,
      systemProxy: (address) => session.defaultSession.resolveProxy(address),
      onEvent: (event) => this.#forward(event),
      onSetAside: (file) => this.#model.notify('file-set-aside', file),
    })
    this.#tabs = new Tabs(this.engine, this.#model)
    this.#subscriptions = new Subscriptions(this.engine.commands)
    this.#notifier = new Notifier({
      words: () => words[this.#model.language],
      isInView: (sessionId) =>
        this.#subscriptions.has(sessionId) && this.#window.current?.isFocused() === true,
      show: (summary) => void this.#reveal(summary),
    })
    this.#handlers = {
      ...this.engine.commands,
      'terminal.write': (input) => {
        this.#activity.noteTerminalInput()
        return this.engine.commands['terminal.write'](input)
      },
      ...this.#subscriptions.commands,
      ...exportCommands(this.engine, this.#window),
      ...previewCommands(this.#previews, this.engine),
      ...appCommands(this.#model),
      ...projectCommands(this.#tabs, this.#model, this.#window),
      'files.openInEditor': async (input) => {
        const opened = await this.engine.commands['files.openInEditor'](input)
        // Asking the system to open a file would run it if it is a program.
        if (!opened.launched) shell.showItemInFolder(opened.file)
        return opened
      },
      'worktree.archive': (input) => this.#takeAway('worktree.archive', input.root),
      'worktree.forget': (input) => this.#takeAway('worktree.forget', input.root),
      'model.save': async (input) => {
        const status = await this.engine.commands['model.save'](input)
        await this.#model.publish()
        return status
      },
    }
    this.answer = answerWith(this.#handlers)
  }

  async start(launch: Launch): Promise<void> {
    await this.#reporting(() => this.#tabs.restore())
    await this.open(launch)
    // A project folder may have been moved, replaced or put back in the meantime.
    app.on(
      'browser-window-focus',
      () => void this.#reporting(() => this.#tabs.check()).then(() => this.#model.publish()),
    )
  }

  async open(launch: Launch): Promise<void> {
    const { folder } = launch
    if (folder) await this.#reporting(() => this.#tabs.open(folder, launch))
  }

  /** Shows an error that no command of the window's is waiting for. */
  report(error: unknown): void {
    const { code, detail } = refusalOf(error)
    this.#model.notify(code, this.engine.secrets.conceal(detail))
  }

  pickFolder(): Promise<void> {
    return this.#reporting(() => this.#handlers['tab.pick']({}))
  }

  async openPath(target: string): Promise<void> {
    const failure = await shell.openPath(target)
    if (failure) this.report(new Error(`${target}: ${failure}`))
  }

  /** The page has reloaded, crashed or closed. */
  forgetPage(): void {
    this.#subscriptions.dropAll()
    this.#previews.hide()
  }

  close(): Promise<void> {
    this.#notifier.silence()
    return this.engine.close()
  }

  async #reporting(work: () => Promise<void> | void): Promise<void> {
    try {
      await work()
    } catch (error) {
      this.report(error)
    }
  }

  #forward(event: AppEvent): void {
    this.#window.send(event)
    if (event.type === 'session-deleted') this.#previews.close(event.sessionId)
    if (event.type === 'summary') {
      this.#notifier.observe(event.summary)
      this.#keepAwake.observe(event.summary)
    }
    if (event.type === 'settings-changed') void this.#reporting(() => this.#model.publish())
  }

  async #reveal({ root, id }: SessionSummary): Promise<void> {
    this.#window.show()
    const hasOwnTab = this.#model.stored.tabs.some((tab) => tab.root === root)
    const tab = hasOwnTab ? root : this.engine.projects.originOf(root)
    await this.#tabs.showSession(tab, id)
    await this.#tabs.activate(tab)
  }

  /** The worktree's tab gives way to its project's, from where an archive can be restored. */
  async #takeAway(command: 'worktree.archive' | 'worktree.forget', root: string): Promise<void> {
    const origin = this.engine.projects.originOf(root)
    await this.engine.commands[command]({ root })
    const { tabs, activeRoot } = this.#model.stored
    if (activeRoot === root || !tabs.some((tab) => tab.root === origin)) await this.#tabs.open(origin)
    await this.#tabs.remove(root)
  }
}
