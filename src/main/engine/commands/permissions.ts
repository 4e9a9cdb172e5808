import type { Handlers } from '#contract/commands'
import type { permissionCommands as declared } from '#contract/permissions'
import { readDefaultMode, saveDefaultMode, type UserSettingsOptions } from '../../settings/default-mode'
import type { Projects } from '../../projects/projects'

export function permissionCommands(
  projects: Projects,
  settings: UserSettingsOptions,
): Handlers<keyof typeof declared> {
  return {
    'permissions.view': (at) => projects.inSession(at, ({ permissions }) => permissions.view()),
    'permissions.setMode': (at) => projects.inSession(at, ({ permissions }) => permissions.setMode(at.mode)),
    'permissions.defaultMode': () => readDefaultMode(settings),
    async 'permissions.setDefaultMode'({ mode }) {
      await saveDefaultMode(settings, mode)
      await Promise.all(projects.roots.map((root) => projects.get(root).readSettings()))
      return readDefaultMode(settings)
    },
    'permissions.addRule': (at) =>
      projects.inSession(at, ({ permissions }) => permissions.addRules(at.scope, at.list, [at.text])),
    'permissions.revoke': (at) => projects.inSession(at, ({ permissions }) => permissions.revoke(at.rule)),
    'permissions.addFolder': (at) =>
      projects.inSession(at, ({ permissions }) => permissions.addFolder(at.scope, at.path)),
    'permissions.removeFolder': (at) =>
      projects.inSession(at, ({ permissions }) => permissions.removeFolder(at.folder)),
    'permissions.addHost': (at) =>
      projects.inSession(at, ({ permissions }) => permissions.addHost(at.scope, at.list, at.text)),
    'permissions.removeHost': (at) =>
      projects.inSession(at, ({ permissions }) => permissions.removeHost(at.entry)),
    'permissions.setAutoAllow': ({ root, isOn }) =>
      projects.get(root).changeSettings((files) => files.setAutoAllow(isOn)),
  }
}
