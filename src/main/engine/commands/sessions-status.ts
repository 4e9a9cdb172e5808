import { stat } from 'node:fs/promises'
import { version } from '../../../../package.json'
import { readSessionCost } from '../../history/cost'
import { chosenModel } from '../../history/queries'
import { ownPlaces } from '../../settings/places'
import { loggedUnlessMissing } from '../../system/log'
import type { DomainHandlers, EngineParts } from './parts'

export function statusCommands({
  projects,
  services: { storage, models },
  launchEnvironment,
}: EngineParts): DomainHandlers<'status'> {
  async function listSettingsFiles(root: string, origin: string): Promise<string[]> {
    const places = ownPlaces({ root, origin }, storage, launchEnvironment)
    const files: string[] = []
    for (const { file } of places.filter(({ format }) => format === 'settings'))
      if (await stat(file).catch(loggedUnlessMissing('look at a settings file'))) files.push(file)
    return files
  }

  return {
    'status.view': (at) =>
      projects.inSession(at, async (session) => {
        const { project, permissions, recorder } = session
        const { defaultMode, checks } = await project.readSettings()
        const { model, name, provider } = await models.find(chosenModel(session.path))
        const { used, window } = await session.context.view()
        return {
          version,
          title: session.summary.title,
          sessionId: session.id,
          folder: project.root,
          branch: await project.branch(),
          model,
          provider: name,
          endpoint: URL.parse(provider?.baseUrl ?? '')?.host ?? '',
          effort: session.model.effort ?? null,
          mode: permissions.mode,
          defaultMode,
          sandbox: (await permissions.access()).sandbox,
          context: { used, window },
          spending: (await readSessionCost(storage, recorder.log)).total,
          checks,
          servers: (await project.extensions.latest()).servers.map((server) => ({
            name: server.name,
            isFailed: project.mcp.all.some(
              (one) => one.definition.name === server.name && one.failure !== null,
            ),
          })),
          settingsFiles: await listSettingsFiles(project.root, project.family.origin),
        }
      }),
  }
}
