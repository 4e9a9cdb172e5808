import { readDefaultMode, saveDefaultMode } from '../../settings/default-mode'
import type { DomainHandlers, EngineParts } from './parts'

export function permissionCommands({ projects, settings }: EngineParts): DomainHandlers<'permissions'> {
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
