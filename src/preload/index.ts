import { contextBridge, ipcRenderer, type IpcRendererEvent, webUtils } from 'electron'
import { COMMAND_CHANNEL, EVENT_CHANNEL } from './contract/channels'
import type { Bridge } from './contract/commands'
import type { AppEvent } from './contract/events'

/** Main may speak before the page's script listens. */
const early: AppEvent[] = []
const keep = (_: IpcRendererEvent, event: AppEvent): void => {
  if (event.type === 'first-screen') early.push(event)
}
ipcRenderer.once(EVENT_CHANNEL, keep)

const bridge: Bridge = {
  invoke: (name, input) => ipcRenderer.invoke(COMMAND_CHANNEL, name, input),
  subscribe(listener) {
    const forward = (_: IpcRendererEvent, event: AppEvent): void => listener(event)
    ipcRenderer.off(EVENT_CHANNEL, keep).on(EVENT_CHANNEL, forward)
    for (const event of early.splice(0)) listener(event)
    return () => void ipcRenderer.off(EVENT_CHANNEL, forward)
  },
  pathOf: (file) => webUtils.getPathForFile(file),
}

contextBridge.exposeInMainWorld('coppice', bridge)

// The first use waits for main, which is about to be busy loading the engine. A blank page has no storage.
if (window.origin !== 'null') localStorage.key(0)
