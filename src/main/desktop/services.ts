import { BrowserWindow, powerMonitor, session, shell } from 'electron'
import type { ServiceHandlers } from '#contract/client-services'
import { CommandError } from '#contract/errors'
import { Keychain } from '../system/secrets/keychain'

const LINK_PROTOCOLS = ['http:', 'https:', 'mailto:']
/** Editors that save by themselves do so a moment after the last key. */
const RECENT_SECONDS = 5

export function openLink({ url }: { url: string }): Promise<void> {
  const address = URL.parse(url)
  if (!address || !LINK_PROTOCOLS.includes(address.protocol)) throw new CommandError('bad-link', url)
  return shell.openExternal(address.href)
}

/** What the desktop app offers an engine, besides the browser. An engine on this machine starts an editor itself. */
export class DesktopServices {
  readonly #keychain = new Keychain()
  #typedInTerminalAt = -Infinity

  readonly handlers: ServiceHandlers<'keychain' | 'link' | 'file' | 'proxy' | 'activity'> = {
    'keychain.get': ({ account }) => this.#keychain.get(account),
    'keychain.set': ({ account, key }) => this.#keychain.set(account, key),
    'keychain.delete': ({ account }) => this.#keychain.delete(account),
    'link.open': openLink,
    'file.reveal': ({ file }) => shell.showItemInFolder(file),
    'proxy.resolve': ({ url }) => session.defaultSession.resolveProxy(url),
    'activity.check': () =>
      Date.now() - this.#typedInTerminalAt < RECENT_SECONDS * 1000 ||
      (!BrowserWindow.getFocusedWindow() && powerMonitor.getSystemIdleTime() < RECENT_SECONDS),
  }

  /** An editor may run in Coppice's own terminal. */
  noteTerminalInput(): void {
    this.#typedInTerminalAt = Date.now()
  }
}
