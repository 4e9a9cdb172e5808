import { BrowserWindow, powerMonitor } from 'electron'

/** Editors that save by themselves do so a moment after the last key. */
const RECENT_SECONDS = 5

/** Tells whether the user is at work where they could save a file that Coppice does not know of. */
export class UserActivity {
  #typedInTerminalAt = -Infinity

  get isElsewhere(): boolean {
    if (Date.now() - this.#typedInTerminalAt < RECENT_SECONDS * 1000) return true
    return !BrowserWindow.getFocusedWindow() && powerMonitor.getSystemIdleTime() < RECENT_SECONDS
  }

  /** An editor may run in Coppice's own terminal. */
  noteTerminalInput(): void {
    this.#typedInTerminalAt = Date.now()
  }
}
