import path from 'node:path'
import { app } from 'electron'
import type { AppState, Language } from '#contract/app-state'
import icon from '#resources/icon-128.png?asset'
import type { Launch } from '#contract/launch'
import type { StoragePaths } from '../system/storage/paths'
import { waitFor } from '../system/waiting'
import { AppModel } from './app-model'
import { showTextMenu } from './context-menu'
import type { Desktop } from './desktop'
import { setMenu } from './menu'
import { serveCommands, servePage } from './page'
import type { Placement } from './placement'
import { Quitting } from './quitting'
import { MainWindow } from './window'
import { words } from './words'

/** The engine waits no longer for a page that is slow, or for a long list of sessions. */
const PAGE_WAIT_MS = 400

/** The window and its menu. They come first, so that the page starts while the engine loads. */
export class Frame {
  readonly window: MainWindow
  /** Settles when the stored size and theme are known. */
  readonly recalled: Promise<void>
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
  constructor(storage: StoragePaths, builtFolder: string, launch: Launch) {
    this.#builtFolder = builtFolder
    this.#dataFolder = storage.home
    const engine = async (): Promise<Desktop['engine']> => (await this.#loaded).engine
    this.#model = new AppModel(engine, storage.own('window.json'), (state) => this.#publish(state))
    this.window = new MainWindow(
      path.join(builtFolder, 'preload', 'index.cjs'),
      { recall: () => this.#model.stored.placement, keep: (placement) => this.#keepPlacement(placement) },
      () => void this.#loaded.then((desktop) => desktop.forgetPage()),
    )
    this.#quitting = new Quitting({
      window: this.window,
      words: () => words[this.#model.language],
      runningWork: async () => (await engine()).projects.runningWork(),
      close: async () => {
        await Promise.all([this.#placementKept, this.#loaded.then((desktop) => desktop.close())])
      },
    })
    this.recalled = this.#model.load().catch((error: unknown) => this.report(error))
    this.#loaded = this.#load(storage, launch)
    this.started = this.#loaded.then(async (desktop) => {
      await desktop.start(launch)
      this.#hasStarted = true
      return desktop
    })
  }

  report(error: unknown): void {
    this.#loaded.then((desktop) => desktop.report(error)).catch(() => undefined)
  }

  async #load(storage: StoragePaths, launch: Launch): Promise<Desktop> {
    await Promise.all([this.recalled, app.whenReady()])
    this.#model.applyTheme()
    const served = this.#show()
    // Until then the page needs this thread for each of its steps.
    const screen = served
      .then(() => import('./first-screen'))
      .then(({ firstScreen }) => firstScreen(this.#model, storage, launch))
      // The engine meets the same trouble, and reports it.
      .catch(() => null)
    const sent = screen.then((event) => {
      if (event && !this.#hasStarted) this.window.send(event)
    })
    // Main serves nothing while the engine loads.
    await waitFor(sent, PAGE_WAIT_MS)
    const { Desktop } = await import('./desktop')
    return new Desktop(this.#model, this.window)
  }

  /** Resolves once the page has the files that it starts with. */
  #show(): Promise<void> {
    this.#quitting.watch()
    const served = servePage(path.join(this.#builtFolder, 'renderer'))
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
    return served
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
    const open = (target: string): void => void this.started.then((desktop) => desktop.openPath(target))
    setMenu(words[language], {
      send: (action) => {
        // On macOS the menu outlasts the window.
        this.window.show()
        this.window.send({ type: 'menu', action })
      },
      openFolder: () => void this.started.then((desktop) => desktop.pickFolder()),
      openManual: () => open(path.join(this.#builtFolder, '..', 'README.md')),
      showData: () => open(this.#dataFolder),
      quit: () => void this.#quitting.request(),
    })
  }
}
