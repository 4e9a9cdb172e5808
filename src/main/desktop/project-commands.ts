import { dialog } from 'electron'
import type { DesktopCommandName, Handlers } from '#contract/commands'
import type { AppModel } from './app-model'
import type { Tabs } from './tabs'
import type { MainWindow } from './window'

export function projectCommands(
  tabs: Tabs,
  model: AppModel,
  window: MainWindow,
): Handlers<Extract<DesktopCommandName, `tab.${string}` | 'app.forgetRecent' | 'app.chooseFolder'>> {
  async function chooseFolder(): Promise<string | null> {
    window.show()
    if (!window.current) return null
    const { canceled, filePaths } = await dialog.showOpenDialog(window.current, {
      properties: ['openDirectory', 'createDirectory'],
    })
    return canceled ? null : (filePaths[0] ?? null)
  }

  return {
    'app.chooseFolder': chooseFolder,
    async 'tab.pick'() {
      const folder = await chooseFolder()
      if (folder) await tabs.open(folder)
    },
    'tab.open': ({ path }) => tabs.open(path),
    'tab.activate': ({ root }) => tabs.activate(root),
    'tab.close': ({ root }) => tabs.close(root),
    'tab.trust': ({ root, items }) => tabs.trust(root, items),
    'tab.takeImages': ({ sessionId }) => tabs.takeImages(sessionId),
    'tab.showSession': ({ root, sessionId }) => tabs.showSession(root, sessionId),
    'app.forgetRecent': ({ root }) =>
      model.update(({ recent }) => ({ recent: recent.filter((other) => other !== root) })),
  }
}
