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
  return {
    async 'project.pick'() {
      window.show()
      if (!window.current) return
      const { canceled, filePaths } = await dialog.showOpenDialog(window.current, {
        properties: ['openDirectory', 'createDirectory'],
      })
      if (!canceled && filePaths[0]) await tabs.open(filePaths[0])
    },
    'project.open': ({ path }) => tabs.open(path),
    'project.activate': ({ root }) => tabs.activate(root),
    'project.close': ({ root }) => tabs.close(root),
    'project.trust': ({ root }) => tabs.trust(root),
    'project.showSession': ({ root, sessionId }) => tabs.showSession(root, sessionId),
    'project.forget': ({ root }) =>
      model.update(({ recent }) => ({ recent: recent.filter((other) => other !== root) })),
  }
}
