import path from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { app, session, shell } from 'electron'
import type { AppState, Language } from '#contract/app-state'
import type { CommandName, Handlers } from '#contract/commands'
import type { AppEvent, SessionSummary } from '#contract/events'
import icon from '#resources/icon-128.png?asset'
import { createEngine, type Engine } from '../engine'
import type { Launch } from '../sessions/launch'
import type { Storage } from '../system/storage'
import { appCommands } from './app-commands'
import { AppModel } from './app-model'
import { showTextMenu } from './context-menu'
import { exportCommands } from './export'
import { refusalOf, serveCommands } from './ipc'
import { setMenu } from './menu'
import { Notifier } from './notifications'
import { servePage } from './page'
import type { Placement } from './placement'
import { previewCommands } from './preview/commands'
import { Previews } from './preview/previews'
import { mayPreview, objectionTo } from './preview/rules'
import { projectCommands } from './project-commands'
import { Quitting } from './quitting'
import { Subscriptions } from './subscriptions'
import { Tabs } from './tabs'
import { MainWindow } from './window'
import { words } from './words'

/** The running desktop app: the engine joined to the window, the menu and notifications. */
export class Desktop {
  readonly window: MainWindow
  readonly #engine: Engine
  readonly #model: AppModel
  readonly #previews: Previews
  readonly #tabs: Tabs
  readonly #subscriptions: Subscriptions
  readonly #notifier: Notifier
  readonly #handlers: Handlers<CommandName>
  readonly #builtFolder: string
  readonly #dataFolder: string
  readonly #quitting: Quitting
  #placementKept: Promise<void> | undefined
  #menuLanguage: Language | undefined

  /** `builtFolder` holds the built `main`, `preload` and `renderer`. */
  constructor(storage: Storage, builtFolder: string) {
    this.#builtFolder = builtFolder
    this.#dataFolder = storage.home
    this.#previews = new Previews({
      mayOpen: (at, file) => mayPreview(this.#engine, at, file),
      objectionTo: (at, url, heedsDenials) => objectionTo(this.#engine, at, url, heedsDenials),
      emit: (event) => this.window.send(event),
    })
    this.#engine = createEngine({
      browsers: this.#previews,
      environment: process.env,
      unattended: false,
      loginShell: true,
      systemProxy: (address) => session.defaultSession.resolveProxy(address),
      onEvent: (event) => this.#forward(event),
      onSetAside: (file) => this.#model.notify('file-set-aside', file),
    })
    this.#model = new AppModel(this.#engine, storage.own('window.json'), (state) => this.#publish(state))
    this.#tabs = new Tabs(this.#engine, this.#model)
    this.#subscriptions = new Subscriptions(this.#engine.commands)
    const memory = { recall: () => this.#model.stored.placement, keep: this.#keepPlacement.bind(this) }
    this.window = new MainWindow(path.join(builtFolder, 'preload', 'index.cjs'), memory, () => {
      this.#subscriptions.dropAll()
      this.#previews.hide()
    })
    this.#quitting = new Quitting({
      window: this.window,
      words: () => words[this.#model.language],
      runningWork: () => this.#engine.projects.runningWork(),
      close: () => this.#close(),
    })
    this.#notifier = new Notifier({
      words: () => words[this.#model.language],
      isInView: (sessionId) =>
        this.#subscriptions.has(sessionId) && this.window.current?.isFocused() === true,
      show: (summary) => void this.#reveal(summary),
    })
    this.#handlers = {
      ...this.#engine.commands,
      ...this.#subscriptions.commands,
      ...exportCommands(this.#engine, this.window),
      ...previewCommands(this.#previews, this.#engine),
      ...appCommands(this.#model),
      ...projectCommands(this.#tabs, this.#model, this.window),
      'files.openInEditor': async (input) => {
        const opened = await this.#engine.commands['files.openInEditor'](input)
        // Asking the system to open a file would run it if it is a program.
        if (!opened.launched) shell.showItemInFolder(opened.file)
        return opened
      },
      'worktree.archive': (input) => this.#takeAway('worktree.archive', input.root),
      'worktree.forget': (input) => this.#takeAway('worktree.forget', input.root),
      'model.save': async (input) => {
        const status = await this.#engine.commands['model.save'](input)
        await this.#model.publish()
        return status
      },
    }
  }

  /** The page loads while the tabs are restored. Its first commands wait for them. */
  async start(launch: Launch): Promise<void> {
    this.#quitting.watch()
    await this.#reporting(() => this.#model.load())
    const restored = this.#reporting(() => this.#tabs.restore()).then(() => this.open(launch))
    servePage(path.join(this.#builtFolder, 'renderer'))
    serveCommands(
      this.window,
      restored.then(() => this.#handlers),
    )
    app.setAboutPanelOptions({
      applicationName: 'Coppice',
      applicationVersion: app.getVersion(),
      authors: ['The Coppice contributors'],
      copyright: 'MIT License',
      iconPath: icon,
    })
    this.#updateMenu()
    app.on('web-contents-created', (_event, contents) => {
      if (!contents.isOffscreen())
        contents.on('context-menu', (_click, text) => showTextMenu(words[this.#model.language], text))
    })
    // A project folder may have been moved, or put back, in the meantime.
    app.on('browser-window-focus', () => void restored.then(() => this.#model.publish()))
    this.window.show()
    await restored
  }

  async open(launch: Launch): Promise<void> {
    const { folder } = launch
    if (folder) await this.#reporting(() => this.#tabs.open(folder, launch))
  }

  /** Shows an error that no command of the window's is waiting for. */
  report(error: unknown): void {
    const { code, detail } = refusalOf(error)
    this.#model.notify(code, this.#engine.secrets.conceal(detail))
  }

  async #close(): Promise<void> {
    this.#notifier.silence()
    await Promise.all([this.#placementKept, this.#engine.close()])
  }

  #keepPlacement(placement: Placement): void {
    if (isDeepStrictEqual(placement, this.#model.stored.placement)) return
    this.#placementKept = this.#reporting(() => this.#model.remember({ placement }))
  }

  async #reporting(work: () => Promise<void> | void): Promise<void> {
    try {
      await work()
    } catch (error) {
      this.report(error)
    }
  }

  #forward(event: AppEvent): void {
    this.window.send(event)
    if (event.type === 'session-deleted') this.#previews.close(event.sessionId)
    if (event.type === 'summary') this.#notifier.observe(event.summary)
    if (event.type === 'settings-changed') void this.#reporting(() => this.#model.publish())
  }

  #publish(state: AppState): void {
    this.window.send({ type: 'app', state })
    this.#updateMenu()
  }

  #updateMenu(): void {
    const { language } = this.#model
    if (language === this.#menuLanguage) return
    this.#menuLanguage = language
    const open = (target: string): void =>
      void this.#reporting(async () => {
        const failure = await shell.openPath(target)
        if (failure) throw new Error(`${target}: ${failure}`)
      })
    setMenu(words[language], {
      send: (action) => {
        // On macOS the menu outlasts the window.
        this.window.show()
        this.window.send({ type: 'menu', action })
      },
      openFolder: () => void this.#reporting(() => this.#handlers['project.pick']({})),
      openManual: () => open(path.join(this.#builtFolder, '..', 'README.md')),
      showData: () => open(this.#dataFolder),
      quit: () => void this.#quitting.request(),
    })
  }

  async #reveal({ root, id }: SessionSummary): Promise<void> {
    this.window.show()
    const hasOwnTab = this.#model.stored.tabs.some((tab) => tab.root === root)
    const tab = hasOwnTab ? root : this.#engine.projects.originOf(root)
    await this.#tabs.showSession(tab, id)
    await this.#tabs.activate(tab)
  }

  /** The worktree's tab gives way to its project's, from where an archive can be restored. */
  async #takeAway(command: 'worktree.archive' | 'worktree.forget', root: string): Promise<void> {
    const origin = this.#engine.projects.originOf(root)
    await this.#engine.commands[command]({ root })
    const { tabs, activeRoot } = this.#model.stored
    if (activeRoot === root || !tabs.some((tab) => tab.root === origin)) await this.#tabs.open(origin)
    await this.#tabs.remove(root)
  }
}
