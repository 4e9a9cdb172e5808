import type { Box, PageState, Viewport } from '#contract/preview'

/** Decides on each address that a page is about to ask for. `isDocument` for a page or frame, else a part of one. */
export type Gate = (url: URL, isDocument: boolean) => boolean

/** A session's page, which the user sees in the Preview panel and the agent drives. It works while hidden. */
export interface BrowserPage {
  readonly state: PageState
  /** When the document was asked for, in milliseconds since 1970. */
  readonly loadedAt: number
  /** The latest console errors, warnings, uncaught exceptions and failed requests, a line each. */
  readonly problems: readonly string[]
  /** Those that have come since the last call. */
  takeNewProblems(): string[]
  /** The addresses that the gate has refused since the last call. */
  takeRefused(): { url: string; isDocument: boolean }[]
  /** The gate holds until the user next opens or reloads something in the panel. */
  steer(gate: Gate): void
  /** A command of the DevTools protocol. */
  send(method: string, params?: object): Promise<unknown>
  /** These only start a navigation. `state` tells how it goes. A page that hangs or has closed is replaced. */
  load(url: string): void
  go(to: 'back' | 'forward' | 'reload'): void
  resize(viewport: Viewport): Promise<void>
  /** A PNG at the viewport's scale. `area` is in CSS pixels of the document, and by default what is in view. */
  capture(area?: Box): Promise<Buffer>
}

export interface SessionRef {
  root: string
  sessionId: string
}

/** The desktop app has them, and the command line has none. */
export interface Browsers {
  /** Makes the page on first use. */
  openPage(session: SessionRef): Promise<BrowserPage>
  closeAllIn(root: string): void
}
