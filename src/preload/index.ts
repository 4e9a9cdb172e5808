import { contextBridge, ipcRenderer, type IpcRendererEvent, webUtils } from 'electron'
import { COMMAND_CHANNEL, EVENT_CHANNEL } from './contract/channels'
import type { Bridge } from './contract/commands'
import type { AppEvent } from './contract/events'

const bridge: Bridge = {
  invoke: (name, input) => ipcRenderer.invoke(COMMAND_CHANNEL, name, input),
  subscribe(listener) {
    const forward = (_: IpcRendererEvent, event: AppEvent): void => listener(event)
    ipcRenderer.on(EVENT_CHANNEL, forward)
    return () => void ipcRenderer.off(EVENT_CHANNEL, forward)
  },
  getPath: (file) => webUtils.getPathForFile(file),
}

contextBridge.exposeInMainWorld('coppice', bridge)
