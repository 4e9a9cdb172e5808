import { applyEntries, emptyTranscript } from '#contract/transcript'
import { ExtensionManager } from '../../projects/extension-manager'
import type { DomainHandlers, EngineParts } from './parts'

export function extensionCommands({
  projects,
  services,
}: EngineParts): DomainHandlers<'skills' | 'hooks' | 'agents' | 'plugins' | 'doctor'> {
  const manage = (root: string): ExtensionManager => new ExtensionManager(projects.get(root), services)
  return {
    'skills.list': ({ root }) => manage(root).listSkills(),
    'hooks.list': ({ root }) => manage(root).listHooks(),

    'agents.list': ({ root }) => manage(root).listAgents(),
    'agents.save': (input) => manage(input.root).saveAgent(input),
    'agents.delete': ({ root, file }) => manage(root).deleteAgent(file),
    async 'agents.steps'({ callId, ...at }) {
      const entries = await projects.inSession(at, ({ subagents }) => subagents.readEntries(callId))
      return entries && applyEntries(emptyTranscript, entries)
    },

    'plugins.list': ({ root }) => manage(root).listPlugins(),
    'plugins.add': ({ root, source }) => manage(root).addPlugin(source),
    'plugins.setOn': ({ root, id, isOn }) => manage(root).setPluginOn(id, isOn),
    'plugins.remove': ({ root, id }) => manage(root).removePlugin(id),

    'doctor.run': async (at) => {
      const { examine } = await import('../../projects/doctor')
      return projects.inSession(at, (session) => examine(session, services))
    },
  }
}
