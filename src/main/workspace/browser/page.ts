export interface Viewport {
  /** In CSS pixels. */
  width: number
  height: number
  /** Device pixels for each CSS pixel. */
  scale: number
}

export interface PageState {
  /** `about:blank` until something is loaded. */
  url: string
  title: string
  isLoading: boolean
  viewport: Viewport
}

/** Decides on each document that a page is about to load, redirects included. */
export type NavigationGate = (url: URL) => boolean | Promise<boolean>

/** A session's page, which the user sees in the Preview panel and the agent drives. It works while hidden. */
export interface BrowserPage {
  readonly state: PageState
  /** The latest console errors, warnings, uncaught exceptions and failed requests, a line each. */
  takeProblems(): string[]
  /** A command of the DevTools protocol. */
  send(method: string, params?: object): Promise<unknown>
  /** Resolves when the page has loaded. Rejects with the cause, or with `NavigationRefused`. */
  load(url: string, signal: AbortSignal): Promise<void>
  resize(viewport: Viewport): Promise<void>
  /** A PNG at the viewport's scale. `area` is in CSS pixels of the document, and by default what is in view. */
  capture(area?: { x: number; y: number; width: number; height: number }): Promise<Buffer>
  /**
   * Hands the page to the agent: `gate` decides on its navigations until the user next acts in the panel.
   * Gives the function that takes the addresses refused so far.
   */
  steer(gate: NavigationGate): () => string[]
}

export class NavigationRefused extends Error {
  readonly url: string

  constructor(url: string) {
    super(`The page was kept from going to ${url}.`)
    this.url = url
  }
}

/** The desktop app has them, and the command line has none. */
export interface Browsers {
  /** Makes the page on first use. */
  pageOf(session: { root: string; sessionId: string }): Promise<BrowserPage>
}
