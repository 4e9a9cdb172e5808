import { dialog } from 'electron'
import type { DesktopCommandName, Handlers } from '#contract/commands'
import type { AppModel } from './app-model'
import type { Tabs } from './tabs'
import type { MainWindow } from './window'

export function projectCommands(
  tabs: Tabs,
  model: AppModel,
  window: MainWindow,
): Handlers<Extract<DesktopCommandName, `project.${string}`>> {
  async function chooseFolder(): Promise<string | null> {
    window.show()
    if (!window.current) return null
    const { canceled, filePaths } = await dialog.showOpenDialog(window.current, {
      properties: ['openDirectory', 'createDirectory'],
    })
    return canceled ? null : (filePaths[0] ?? null)
  }

  return {
    'project.chooseFolder': chooseFolder,
    async 'project.pick'() {
      const folder = await chooseFolder()
      if (folder) await tabs.open(folder)
    },
    'project.open': ({ path }) => tabs.open(path),
    'project.activate': ({ root }) => tabs.activate(root),
    'project.close': ({ root }) => tabs.close(root),
    'project.trust': ({ root, items }) => tabs.trust(root, items),
    'project.takeImages': ({ sessionId }) => tabs.takeImages(sessionId),
    'project.showSession': ({ root, sessionId }) => tabs.showSession(root, sessionId),
    'project.forget': ({ root }) =>
      model.update(({ recent }) => ({ recent: recent.filter((other) => other !== root) })),
  }
}
