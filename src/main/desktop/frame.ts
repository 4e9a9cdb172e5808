import path from 'node:path'
import { app, shell } from 'electron'
import type { AppState, Language } from '#contract/app-state'
import icon from '#resources/icon-128.png?asset'
import type { Launch } from '#contract/launch'
import type { StoragePaths } from '../system/storage/paths'
import { logError, logged } from '../system/log'
import { AppModel } from './app-model'
import type { Desktop } from './desktop'
import type { Connect, Engines } from './engines'
import { setMenu, showTextMenu } from './menu'
import { serveCommands, servePage } from './page'
import type { Placement } from './placement'
import { Quitting } from './quitting'
import { MainWindow } from './window'
import { words } from './words'

/** The window and its menu. They come first, so that the page starts while the engine loads. */
export class Frame {
  readonly window: MainWindow
  /** Settles when the stored size and theme are known. */
  readonly stateLoaded: Promise<void>
  /** Settles when the engine has loaded and the tabs are restored. */
  readonly started: Promise<Desktop>
  readonly #loaded: Promise<Desktop>
  readonly #model: AppModel
  readonly #quitting: Quitting
  readonly #builtFolder: string
  readonly #dataFolder: string
  #hasStarted = false
  #placementKept: Promise<unknown> | undefined
  #menuLanguage: Language | undefined

  /** `builtFolder` holds the built `main`, `preload` and `renderer`. */
  constructor(storage: StoragePaths, builtFolder: string, launch: Launch, connect: Connect) {
    this.#builtFolder = builtFolder
    this.#dataFolder = storage.home
    const engines = async (): Promise<Engines> => (await this.#loaded).engines
    this.#model = new AppModel(engines, storage.own('window.json'), (state) => this.#publish(state))
    this.window = new MainWindow(
      path.join(builtFolder, 'preload', 'index.cjs'),
      { recall: () => this.#model.stored.placement, keep: (placement) => this.#keepPlacement(placement) },
      () => void this.#loaded.then((desktop) => desktop.forgetPage()),
    )
    this.#quitting = new Quitting({
      window: this.window,
      words: () => words[this.#model.language],
      runningWork: async () =>
        (await engines()).each('count the running work', (engine) => engine.invoke('engine.runningWork', {})),
      close: async () => {
        await Promise.all([this.#placementKept, this.#loaded.then((desktop) => desktop.close())])
      },
    })
    this.stateLoaded = this.#model.load().catch((error: unknown) => this.report(error))
    this.#loaded = this.#load(connect)
    this.started = this.#loaded.then(async (desktop) => {
      await desktop.engines.connect(undefined)
      await desktop.start(launch)
      this.#hasStarted = true
      return desktop
    })
  }

  /** Logs an error that nothing else has handled, and shows it as a notice. */
  report(error: unknown): void {
    logError('handle an error', error)
    this.#loaded.then((desktop) => desktop.showError(error)).catch(logged('show an error'))
  }

  async #load(connect: Connect): Promise<Desktop> {
    await Promise.all([this.stateLoaded, app.whenReady()])
    this.#model.applyTheme()
    this.#show()
    const { Desktop } = await import('./desktop')
    return new Desktop(this.#model, this.window, connect)
  }

  #show(): void {
    this.#quitting.watch()
    servePage(path.join(this.#builtFolder, 'renderer'))
    serveCommands(
      () => this.window.current?.webContents,
      this.started.then((desktop) => desktop.answer),
    )
    app.on('web-contents-created', (_event, contents) => {
      if (!contents.isOffscreen())
        contents.on('context-menu', (_click, text) => showTextMenu(words[this.#model.language], text))
    })
    this.window.show()
    this.#updateMenu()
    app.setAboutPanelOptions({
      applicationName: 'Coppice',
      applicationVersion: app.getVersion(),
      authors: ['The Coppice contributors'],
      copyright: 'MIT License',
      iconPath: icon,
    })
  }

  #keepPlacement(placement: Placement): void {
    this.#placementKept = Promise.all([this.#placementKept, this.#model.remember({ placement })])
  }

  #publish(state: AppState): void {
    // Until then the tabs are half restored. The page asks for the state that follows.
    if (this.#hasStarted) this.window.send({ type: 'app', state })
    this.#updateMenu()
  }

  #updateMenu(): void {
    const { language } = this.#model
    if (language === this.#menuLanguage) return
    this.#menuLanguage = language
    const attempt = (work: (desktop: Desktop) => unknown): void =>
      void this.started.then((desktop) => desktop.attempt(() => work(desktop)))
    const open = (target: string): void =>
      attempt(async () => {
        const failure = await shell.openPath(target)
        if (failure) throw new Error(`${target}: ${failure}`)
      })
    setMenu(words[language], {
      send: (action) => {
        // On macOS the menu outlasts the window.
        this.window.show()
        this.window.send({ type: 'menu', action })
      },
      openFolder: () => attempt(({ handlers }) => handlers['tab.pick']({})),
      copyDiagnostics: () => attempt(({ handlers }) => handlers['app.copyDiagnostics']({})),
      openManual: () => open(path.join(this.#builtFolder, '..', 'README.md')),
      showData: () => open(this.#dataFolder),
      quit: () => void this.#quitting.request(),
    })
  }
}
